"""TUM trajectories: `t x y z qx qy qz qw`, a pose a line."""

import math
from array import array
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from trundle_host.common.text import MEGABYTE, number, plural, read_lines
from trundle_host.files.readers.columns import METRES, Column, of_a_pose
from trundle_host.files.readers.stamps import REPLACED, TIME, Stamps
from trundle_host.files.readers.table import Table

LIMIT_BYTES = 512 * MEGABYTE


def _position(a: str) -> Column:
    return Column(f"{a} t{a} p{a} p_{a} pos_{a} p_rs_r_{a} {of_a_pose(f'position_{a}')}", METRES)


def _orientation(a: str) -> Column:
    return Column(f"q{a} q_{a} quat_{a} q_rs_{a} {of_a_pose(f'orientation_{a}')}")


_COLUMNS = {
    "t": TIME,
    **{axis: _position(axis) for axis in "xyz"},
    **{f"q{axis}": _orientation(axis) for axis in "xyzw"},
}
_NAMES = list(_COLUMNS)
_POSITION_NAMES = _NAMES[:3]
_FORM = "a TUM line is t x y z qx qy qz qw"
_LONGEST_STEP_S = 3600
_FARTHEST_M = 1e9
_ROUNDING = 0.02  # of a quaternion's length, where it is written with two decimals


@dataclass(frozen=True)
class Trajectory:
    """Stamps rise strictly, on the file's own clock. Quaternions have unit length."""

    t_s: NDArray[np.float64]
    position_m: NDArray[np.float64]
    quaternion_xyzw: NDArray[np.float64]
    notes: list[str]  # what had to be inferred or repaired, for the user to see


def read_tum(path: Path, or_positions: bool = False) -> Trajectory:
    """The poses in the file at `path`.

    or_positions  also take a file of t, x and y, whose quaternions are then NaN
    """
    notes: list[str] = []
    with read_lines(path, LIMIT_BYTES, notes.append) as text:
        table = Table(path, text, _COLUMNS, _POSITION_NAMES if or_positions else _NAMES)
        if not table.found and or_positions and _has_only_positions(table):
            table.assume(_NAMES[: len(table.first_row)])
            notes.append(f"{path}: was read as {' '.join(table.found)}, with no heading")
        elif not table.found:
            _assume_the_usual_order(table)
        has_heading = any(name in table.found for name in _NAMES[4:])
        if has_heading and not all(name in table.found for name in _NAMES):
            raise table.refuse_header(_NAMES, _FORM)
        if not has_heading:
            table.refuse_misspelt()
        names = _NAMES[1:] if has_heading else _POSITION_NAMES[1:]
        stamps, values = Stamps(table), array("d")
        for cells in table.recorded_rows():
            stamps.add(cells)
            given = [table.number(cells, name) for name in names]
            try:
                values.extend(_pose(given))
            except ValueError as error:
                raise table.error(str(error)) from None
            if has_heading and abs(math.hypot(*given[3:]) - 1) > _ROUNDING:
                table.notes.add("the quaternion was scaled to a length of 1", table.line)

    first_s, since_s = stamps.seconds(None, _LONGEST_STEP_S, notes)
    t_s = first_s + since_s
    if (back := np.diff(t_s) < 0).any():
        table.notes.add("out of order; sorted by time", stamps.lines[back.argmax() + 1])
    order = np.argsort(t_s, kind="stable")
    kept = np.append(np.diff(t_s[order]) > 0, True)
    table.notes.add_lines(REPLACED, np.array(stamps.lines)[order[~kept]])
    order = order[kept]
    poses = np.array(values).reshape(-1, 7)[order]
    return Trajectory(t_s[order], poses[:, :3], poses[:, 3:], [*notes, *table.notes])


def _has_only_positions(table: Table) -> bool:
    """Four bare numbers are not enough, as the last may be a height or a heading."""
    return not table.header and len(table.first_row) == len(_POSITION_NAMES)


def _assume_the_usual_order(table: Table) -> None:
    line, words = table.commented_header
    if table.header or (words and len(words) != len(_NAMES)):
        raise table.refuse_header(_NAMES, _FORM)
    if len(table.first_row) != len(_NAMES):
        raise table.error(f"{len(table.first_row)} values, but {_FORM}")
    if words:
        table.notes.add(f"not a header that is known; {_FORM}", line)
    table.assume(_NAMES)


def parse_tum_line(line: str, or_positions: bool = False) -> list[float] | None:
    """The eight numbers of one live line; None for a comment or a blank. Raises ValueError."""
    words = line.lstrip("\ufeff").partition("#")[0].split()
    if not words:
        return None
    if len(words) != len(_NAMES) and not (or_positions and len(words) == len(_POSITION_NAMES)):
        raise ValueError(f"{plural(len(words), 'value')}, but {_FORM}")
    t_s, *pose = (number(word) for word in words)
    return [t_s, *_pose(pose)]


def _pose(values: list[float]) -> list[float]:
    if max(map(abs, values)) > _FARTHEST_M:
        raise ValueError("a value is too large for a pose")
    if len(values) == 2:
        return [*values, 0.0, *[math.nan] * 4]
    length = math.hypot(*values[3:])
    if length < 1e-6:
        raise ValueError("the quaternion is zero")
    return values[:3] + [part / length for part in values[3:]]
