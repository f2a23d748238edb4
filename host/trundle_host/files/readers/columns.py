"""The columns that a reader knows, and the words and units by which a header names them."""

import math
import re
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from trundle_host.common.keys import key_name

Units = Mapping[str, float]


def same_scale(words: str, scale: float) -> dict[str, float]:
    return dict.fromkeys(words.split(), scale)


def _length(prefix: str, symbol: str, scale: float) -> dict[str, float]:
    names = (prefix + name for name in ("metre", "metres", "meter", "meters"))
    return dict.fromkeys((symbol, *names), scale)


def per_second(units: Units) -> dict[str, float]:
    ends = ("s", "sec", "second", "per_s", "per_sec", "per_second")
    return {f"{unit}_{end}": scale for unit, scale in units.items() for end in ends if unit}


METRES: Units = {
    "": 1,
    **_length("", "m", 1),
    **_length("centi", "cm", 0.01),
    **_length("milli", "mm", 0.001),
}
RADIANS: Units = {
    "": 1,
    **same_scale("rad rads radian radians", 1),
    **same_scale("deg degs degree degrees", math.pi / 180),
}
SECONDS: Units = {
    "": 1,
    **same_scale("s sec secs second seconds", 1),
    **same_scale("ms msec millisecond milliseconds", 1e-3),
    **same_scale("us usec microsecond microseconds", 1e-6),
    **same_scale("ns nsec nanosecond nanoseconds", 1e-9),
}


class Column(NamedTuple):
    """The words that name a column, best first, and a factor for each unit that may follow."""

    words: str
    units: Units = MappingProxyType({"": 1})
    numeric: bool = True


class Found(NamedTuple):
    """Where a column was found in a header, and how it was written there."""

    position: int
    scale: float = 1
    word: str = ""
    unit: str = ""


class Vocabulary:
    def __init__(self, columns: Mapping[str, Column]) -> None:
        self.columns = columns
        self._names = {w: name for name, column in columns.items() for w in column.words.split()}

    def find(self, cell: str, position: int) -> tuple[str, Found] | None:
        """The column that one cell of a header names: one of its words, and then a unit."""
        parts = header_word(cell).split("_")
        for length in range(len(parts), 0, -1):
            word, unit = "_".join(parts[:length]), "_".join(parts[length:])
            if (name := self._names.get(word)) and unit in self.columns[name].units:
                return name, Found(position, self.columns[name].units[unit], word, unit)
        return None

    def match(self, header: Sequence[str], strict: bool = False) -> dict[str, Found]:
        """Find the columns of a header. With `strict`, a repeated word raises ValueError."""
        best: dict[str, Found] = {}
        for name, found in filter(None, map(self.find, header, range(len(header)))):
            rank = self.columns[name].words.split().index
            if strict and name in best and best[name].word == found.word:
                raise ValueError(header[found.position])
            if name not in best or rank(found.word) < rank(best[name].word):
                best[name] = found
        return best

    def with_units(self, found: dict[str, Found], row: Sequence[str]) -> dict[str, Found] | None:
        """Apply a row of units. It is None if `row` is no such row, or contradicts the header."""
        united = dict(found)
        for name, column in found.items():
            units = self.columns[name].units
            unit = header_word(row[column.position]) if column.position < len(row) else ""
            if unit and len(units) > 1:
                if unit not in units or (column.unit and units[unit] != column.scale):
                    return None
                united[name] = column._replace(scale=units[unit], unit=unit)
        return united


def of_a_pose(field: str) -> str:
    """The words for a field of ROS's Pose, PoseStamped and Odometry."""
    return f"{field} pose_{field} pose_pose_{field}"


def header_word(cell: str) -> str:
    """The plain form of a heading. It drops the "field." that `rostopic echo -p` adds."""
    text = cell[:80].removeprefix("field.").replace("µ", "u").replace("μ", "u").replace("°", " deg")
    return re.sub(r"[\W_]+", "_", key_name(text)).strip("_")
