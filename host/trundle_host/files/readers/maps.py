"""Nav2's occupancy maps: a YAML file, and the image that it names."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import yaml
from numpy.typing import NDArray
from PIL import Image
from pydantic import Field, ValidationError

from trundle_host.common import feedback
from trundle_host.common.keys import Flag, Model, Number, Word, first_problem, key_name
from trundle_host.common.text import MEGABYTE, quote, read_bytes, read_text, suggest
from trundle_host.errors import TrundleError
from trundle_host.model.floor import Floor, opened_image
from trundle_host.model.route import Pose

_LARGEST_YAML = 64 * 1024
_LARGEST_IMAGE = 512 * MEGABYTE
_UNKNOWN_GREY = 205  # what ROS saves a cell as that it has never seen

Share = Annotated[Number, Field(ge=0, le=1)]
Coordinate = Annotated[Number, Field(ge=-1e8, le=1e8)]


class MapKeys(Model):
    image: str
    resolution: Annotated[Number, Field(ge=1e-4, le=100)]
    origin: tuple[Coordinate, Coordinate, Coordinate]
    negate: Flag
    occupied_thresh: Share
    free_thresh: Share
    mode: Annotated[Literal["trinary", "scale", "raw"], Word] = "trinary"


def read_map(path: Path | str) -> Floor:
    """Read a map as Nav2's map server does. Whatever that would not call free is blocked.

    path  the YAML file
    """
    path = Path(path)
    keys = _read_keys(path)
    picture = path.parent / Path(keys.image).expanduser()
    if not os.path.isfile(picture):  # which, unlike Path's, takes a name of any length
        raise TrundleError(f"{path}: image: there is no file {quote(str(picture))}")
    with opened_image(read_bytes(picture, _LARGEST_IMAGE), str(picture)) as image:
        grey, opaque = _shades(image, picture)
    levels = np.arange(256)
    occupancy = (levels if keys.negate else 255 - levels) / 255
    is_free = (occupancy < keys.free_thresh) & (occupancy <= keys.occupied_thresh)
    if keys.mode == "raw":
        is_free = levels == 0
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
    try:
        # Every value stays text, so that a number reads as in the other files that people write.
        given: Any = yaml.load(read_text(path, _LARGEST_YAML).expandtabs(1), yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise TrundleError(f"{path}: line {line}: not YAML: {error.problem}") from None
    except (yaml.YAMLError, RecursionError):
        raise TrundleError(f"{path}: is not YAML") from None
    if not isinstance(given, dict):
        raise TrundleError(f"{path}: is not a map; that has image, resolution, origin and so on")
    known = {key: value for key, value in given.items() if key_name(key) in MapKeys.model_fields}
    for key, value in known.items():
        parts = value if isinstance(value, list) else [value]
        if not all(isinstance(part, str) for part in parts):
            raise TrundleError(f"{path}: {key}: must not be nested")
        if key_name(key) == "origin" and len(parts) != 3:
            raise TrundleError(f"{path}: {key}: must be [x, y, yaw], with decimal points")
    try:
        keys = MapKeys.model_validate(known)
    except ValidationError as error:
        place, cause = first_problem(error)
        raise TrundleError(f"{path}: {place[0]}: {cause}") from None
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
