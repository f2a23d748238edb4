"""An occupancy map: which cells of the floor are blocked."""

import base64
import cmath
import io
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from trundle_host.errors import TrundleError
from trundle_host.model.reckoning import Places
from trundle_host.model.route import Pose

MOST_CELLS = 100_000_000
_FORMAT = 1
_IMAGE_FORMATS = ("PPM", "PNG", "BMP", "JPEG", "TIFF", "GIF")


@dataclass(frozen=True, eq=False)
class Floor:
    """A grid of cells that are free or blocked. Whatever lies outside the map is blocked too.

    blocked       by row and column; row 0 is the bottom of the image
    resolution_m  the side of a cell
    origin        the outer corner of cell (0, 0), and the direction in which a row runs
    name          for messages
    slowed        from a speed mask: by how many percent each cell lowers the top speed
    """

    blocked: NDArray[np.bool_]
    resolution_m: float
    origin: Pose
    name: str = "the map"
    slowed: NDArray[np.uint8] | None = None

    def to_grid(self, places: Places) -> Places:
        """Convert metres on the map to column + i·row, in cells."""
        return (places - complex(*self.origin[:2])) / self._cell

    def from_grid(self, cells: Places) -> Places:
        return cells * self._cell + complex(*self.origin[:2])

    def is_blocked(self, places: Places) -> NDArray[np.bool_]:
        cells = self.to_grid(places)
        height, width = self.blocked.shape
        inside = (cells.real >= 0) & (cells.real < width) & (cells.imag >= 0)
        inside &= cells.imag < height
        blocked = np.ones(cells.shape, bool)
        cells = cells[inside]
        blocked[inside] = self.blocked[cells.imag.astype(int), cells.real.astype(int)]
        return blocked

    def slowed_at(self, places: Places) -> NDArray[np.uint8]:
        """The speed mask's value at each place. Beyond the map, the nearest cell counts."""
        assert self.slowed is not None
        cells, (height, width) = self.to_grid(places), self.slowed.shape
        rows, columns = np.clip(cells.imag, 0, height - 1), np.clip(cells.real, 0, width - 1)
        return np.asarray(self.slowed[rows.astype(int), columns.astype(int)])

    def walls(self, around: Places, reach_m: float) -> Places:
        """Where the free floor ends, in a box that reaches this far beyond some places.

        The result is the centres of the blocked cells that have a free neighbour.
        """
        cells, reach = self.to_grid(around), reach_m / self.resolution_m + 3
        (bottom, top), (left, right) = (
            np.clip([part.min() - reach, part.max() + reach], 0, size).astype(int)
            for part, size in zip((cells.imag, cells.real), self.blocked.shape, strict=True)
        )
        # The padding counts as blocked. That is right at the map's rim, and anywhere else it lies
        # beyond the reach.
        free = np.pad(~self.blocked[bottom:top, left:right], 2)
        beside_free = free[:-2, 1:-1] | free[2:, 1:-1] | free[1:-1, :-2] | free[1:-1, 2:]
        rows, columns = np.nonzero(beside_free & ~free[1:-1, 1:-1])
        rows, columns = rows + bottom - 1, columns + left - 1
        height, width = self.blocked.shape
        real = (bottom <= rows) & (rows < top) & (left <= columns) & (columns < right)
        real |= (rows < 0) | (rows == height) | (columns < 0) | (columns == width)
        return self.from_grid(columns[real] + 0.5 + 1j * (rows[real] + 0.5))

    def as_meta(self) -> dict[str, Any]:
        """The map as plain JSON, for a log or a page. Its PNG is white where the floor is free."""
        speeds = {} if self.slowed is None else {"slowed_png": _png(self.slowed)}
        return {
            "format": _FORMAT,
            "name": self.name,
            "resolution_m": self.resolution_m,
            "origin": list(self.origin),
            "width": self.blocked.shape[1],
            "height": self.blocked.shape[0],
            "png": _png(~self.blocked),
            **speeds,
        }

    @classmethod
    def from_meta(cls, meta: Mapping[str, Any]) -> Self:
        """The reverse of `as_meta`."""
        what = "the map in the log"
        if meta.get("format") != _FORMAT:
            raise TrundleError(f"{what} is of a newer format; upgrade Trundle")
        try:
            origin, resolution_m = Pose(*map(float, meta["origin"])), float(meta["resolution_m"])
            if not (1e-4 <= resolution_m <= 100 and np.all(np.abs(origin) < 1e9)):
                raise ValueError
            with opened_image(base64.b64decode(meta["png"]), what) as image:
                blocked = ~np.asarray(image.convert("1"))[::-1]
            slowed = None
            if "slowed_png" in meta:
                with opened_image(base64.b64decode(meta["slowed_png"]), what) as image:
                    slowed = np.asarray(image.convert("L"))[::-1]
                if slowed.shape != blocked.shape or slowed.max() >= 100:
                    raise ValueError
            return cls(blocked, resolution_m, origin, str(meta["name"]), slowed)
        except (KeyError, TypeError, ValueError, OverflowError):
            raise TrundleError(f"{what} is damaged") from None

    @property
    def _cell(self) -> complex:
        return cmath.rect(self.resolution_m, self.origin.heading_rad)


def _png(cells: NDArray[Any]) -> str:
    png = io.BytesIO()
    Image.fromarray(cells[::-1]).save(png, "PNG")
    return base64.b64encode(png.getvalue()).decode()


@contextmanager
def opened_image(data: bytes, what: str) -> Iterator[Image.Image]:
    """Open an image, and check its size before any of it is decoded."""
    too_large = f"more than the limit of {MOST_CELLS:,} cells; crop it, or use larger cells"
    try:
        # Pillow warns of large images and of unused tags.
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(io.BytesIO(data), formats=_IMAGE_FORMATS)
            if image.width * image.height > MOST_CELLS:
                raise TrundleError(f"{what}: {image.width} × {image.height} is {too_large}")
            image.load()
    except Image.DecompressionBombError:
        raise TrundleError(f"{what}: has {too_large}") from None
    except UnidentifiedImageError:
        raise TrundleError(f"{what}: is not an image such as PGM or PNG") from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise TrundleError(f"{what}: the image is cut short or damaged ({error})") from None
    with image:
        yield image
