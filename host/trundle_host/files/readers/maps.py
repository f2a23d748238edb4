"""Nav2's occupancy maps: a YAML file, and the image that it names."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pydantic import Field

from trundle_host.common import feedback
from trundle_host.common.keys import Flag, Model, Number, Word, checked, key_name
from trundle_host.common.text import MEGABYTE, quote, read_bytes, read_text, suggest
from trundle_host.errors import TrundleError
from trundle_host.files.readers.nodes import Coordinate
from trundle_host.files.readers.yaml_text import parse_yaml
from trundle_host.model.floor import Floor, opened_image
from trundle_host.model.floor_layers import overlaid, resampled
from trundle_host.model.reckoning import Floats
from trundle_host.model.route import Pose

_LARGEST_YAML = 64 * 1024
_LARGEST_IMAGE = 512 * MEGABYTE
_NO_YAW_RAD = 1e-6
_GREYS = np.arange(256)
_UNKNOWN_GREY = 205  # what ROS saves a cell as that it has never seen

Share = Annotated[Number, Field(ge=0, le=1)]


class MapKeys(Model):
    image: str
    resolution: Annotated[Number, Field(ge=1e-4, le=100)]
    origin: tuple[Coordinate, Coordinate, Coordinate]
    negate: Flag
    occupied_thresh: Share
    free_thresh: Share
    mode: Annotated[Literal["trinary", "scale", "raw"], Word] = "trinary"

    @property
    def occupancy(self) -> Floats:
        """The occupancy, from 0 to 1, that each of the 256 greys stands for."""
        return (_GREYS if self.negate else 255 - _GREYS) / 255


def read_map(
    path: Path | str, *masks: Path | str, speed: Path | str | Sequence[Path | str] = ()
) -> Floor:
    """Read a map as Nav2's map server does. Whatever that would not call free is blocked.

    path   the YAML file
    masks  those of keep-out masks; a cell is blocked if any of the files blocks it
    speed  that of a speed mask, or several, of which the slowest counts
    """
    floors = [_read_floor(Path(each)) for each in (path, *masks)]
    floor = overlaid(floors) if masks else floors[0]
    extents_m2 = [each.blocked.size * each.resolution_m**2 for each in floors]
    if min(extents_m2) < 0.95 * max(extents_m2):
        feedback.warn(f"{floor.name}: differ in size, and all beyond the edge of any is blocked")
    speeds = [speed] if isinstance(speed, Path | str) else speed
    if layers := [_read_slowing(Path(each), floor) for each in speeds]:
        return replace(floor, slowed=np.max(layers, axis=0))
    return floor


def _read_slowing(path: Path, floor: Floor) -> NDArray[np.uint8]:
    """Read a speed mask. As in Nav2's speed filter, the limit is 100% less the cell's occupancy."""
    keys = _read_keys(path)
    if keys.mode == "trinary" or keys.occupied_thresh <= keys.free_thresh:
        raise TrundleError(f"{path}: a speed mask has mode: scale, and thresholds such as 0 and 1")
    grey, opaque = _read_image(path, keys)
    scaled = 100 * (keys.occupancy - keys.free_thresh) / (keys.occupied_thresh - keys.free_thresh)
    percent = _GREYS if keys.mode == "raw" else np.rint(scaled.clip(0, 100))
    # In Nav2 a limit of zero is no limit, so the walls that a mask was drawn over slow nothing.
    slowed = np.where(percent < 100, percent, 0).astype(np.uint8)[grey] * opaque
    if not slowed.any():
        feedback.warn(f"{path}: slows the robot nowhere; white and black both mean no limit")
    grid = Floor(np.zeros(grey.shape, bool), keys.resolution, Pose(*keys.origin))
    return resampled(slowed[::-1].astype(np.uint8), grid, floor, outside=0)


def _read_image(path: Path, keys: MapKeys) -> tuple[NDArray[np.uint8], NDArray[np.bool_] | bool]:
    picture = path.parent / os.path.expanduser(keys.image)
    if not os.path.isfile(picture):  # Unlike `Path.is_file`, this takes a name of any length.
        # A Windows path splits at both slashes.
        beside = path.parent / PureWindowsPath(keys.image).name
        if not os.path.isfile(beside):
            raise TrundleError(f"{path}: image: there is no file {quote(str(picture))}")
        feedback.warn(f"{path}: image: there is no {quote(keys.image)}; read the one beside it")
        picture = beside
    with opened_image(read_bytes(picture, _LARGEST_IMAGE), str(picture)) as image:
        return _shades(image, picture)


def _read_floor(path: Path) -> Floor:
    keys = _read_keys(path)
    grey, opaque = _read_image(path, keys)
    is_free = (keys.occupancy < keys.free_thresh) & (keys.occupancy <= keys.occupied_thresh)
    if keys.mode == "raw":
        is_free = _GREYS == 0
    free = is_free[grey] & opaque
    if not free.any():
        raise TrundleError(f"{path}: no cell is free; look at negate, mode and free_thresh")
    if keys.mode == "trinary" and is_free[_UNKNOWN_GREY] and (grey == _UNKNOWN_GREY).any():
        feedback.warn(
            f"{path}: free_thresh {keys.free_thresh:g} makes the grey, unknown cells free, as in "
            "Nav2; 0.196 would block them"
        )
    return Floor(~free[::-1], keys.resolution, Pose(*keys.origin), path.name)


def _read_keys(path: Path) -> MapKeys:
    if path.suffix.casefold() in (".pgm", ".png", ".bmp"):
        raise TrundleError(f"{path}: is an image; give the map's YAML file, which names it")
    given = parse_yaml(path, read_text(path, _LARGEST_YAML))
    if not isinstance(given, dict):
        raise TrundleError(f"{path}: is not a map; that has image, resolution, origin and so on")
    known = {key: value for key, value in given.items() if key_name(key) in MapKeys.model_fields}
    for key, value in known.items():
        parts = value if isinstance(value, list) else [value]
        if not all(isinstance(part, str) for part in parts):
            raise TrundleError(f"{path}: {key}: must not be nested")
        if key_name(key) == "origin" and len(parts) != 3:
            raise TrundleError(f"{path}: {key}: must be [x, y, yaw], with decimal points")
        if key_name(key) == "origin" and parts[2].casefold().lstrip("+-.") == "nan":
            feedback.warn(f"{path}: {key}: the yaw is not a number, and was taken to be 0")
            parts[2] = "0"
    keys = checked(MapKeys, known, str(path))
    if abs(keys.origin[2]) > _NO_YAW_RAD:
        feedback.warn(
            f"{path}: origin: the map is turned by its yaw of {keys.origin[2]:g} rad, which Nav2's "
            "costmap and AMCL ignore; set it to 0 if your localiser ignores it too"
        )
    for key in given:
        if key not in known:
            feedback.warn(f"{path}: ignored key {quote(key)}{suggest(key, MapKeys.model_fields)}")
    return keys


def _shades(image: Image.Image, path: Path) -> tuple[NDArray[np.uint8], NDArray[np.bool_] | bool]:
    """Each pixel's grey, which is the mean of its colours, and whether it is opaque."""
    if image.mode == "F":
        raise TrundleError(f"{path}: has floating-point pixels; save it with 8 bits")
    if image.mode.startswith("I"):  # 16 bits
        return (np.asarray(image) >> 8).astype(np.uint8), True
    opaque: NDArray[np.bool_] | bool = True
    if image.has_transparency_data:
        image = image.convert("RGBA")
        opaque = np.asarray(image.getchannel("A")) == 255
    if image.mode not in ("1", "L"):
        image = image.convert("RGB").convert("L", (1 / 3, 1 / 3, 1 / 3, 0))
    return np.asarray(image.convert("L")), opaque
