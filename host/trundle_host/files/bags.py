"""What reading and writing ROS bags share. They need `rosbags`, an optional extra, and no ROS."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from trundle_host.errors import TrundleError

if TYPE_CHECKING:
    from rosbags.typesys.store import Typestore

_ROS_2_MCAP = b"\x04\0\0\0ros2"  # the profile, which is the first field of the header
_PROFILE_AT = 17
_STORAGES = (".db3", ".mcap")


def is_bag(path: Path) -> bool:
    """Whether this is a ROS 1 bag, a ROS 2 bag's folder, or one of the files in such a folder."""
    if path.is_dir():
        return (path / "metadata.yaml").is_file() or bool(storage_files(path))
    if path.suffix == ".mcap" and path.is_file():
        with path.open("rb") as file:
            return file.read(64).startswith(_ROS_2_MCAP, _PROFILE_AT)
    return path.suffix in (".bag", ".db3")


def storage_files(folder: Path) -> list[Path]:
    """The files that hold a ROS 2 bag's messages."""
    return sorted(file for file in folder.iterdir() if file.suffix in _STORAGES and is_bag(file))


def files_of_bag(path: Path) -> list[Path]:
    """Every file that belongs to the bag, even if only one file of its folder was named."""
    folder = path if path.is_dir() else path.parent
    return (
        list(folder.iterdir()) if path == folder or (folder / "metadata.yaml").is_file() else [path]
    )


def message_types() -> "Typestore":
    """The message types of ROS 2. The few that Trundle uses are the same in every release."""
    if find_spec("rosbags") is None:
        raise TrundleError("ROS bags need the rosbags package: pip install rosbags")
    from rosbags.typesys import Stores, get_typestore

    return get_typestore(Stores.ROS2_JAZZY)
