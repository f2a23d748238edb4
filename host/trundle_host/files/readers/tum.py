"""TUM trajectories: `t x y z qx qy qz qw`, a pose a line."""

import math
from array import array
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from trundle_host.common.text import MEGABYTE, number, read_lines
from trundle_host.files.readers.stamps import TIME, Stamps
from trundle_host.files.readers.table import METRES, Column, Table

LIMIT_BYTES = 512 * MEGABYTE

_COLUMNS = {
    "t": TIME,
    **{a: Column(f"{a} t{a} p{a} p_{a} pos_{a} position_{a} p_rs_r_{a}", METRES) for a in "xyz"},
    **{f"q{a}": Column(f"q{a} q_{a} quat_{a} orientation_{a} q_rs_{a}") for a in "xyzw"},
}
_NAMES = list(_COLUMNS)
_FORM = "a TUM line is t x y z qx qy qz qw"
_LONGEST_STEP_S = 3600
_FARTHEST_M = 1e9


@dataclass(frozen=True)
class Trajectory:
    """Stamps rise strictly, on the file's own clock. Quaternions have unit length."""

    t_s: NDArray[np.float64]
    position_m: NDArray[np.float64]
    quaternion_xyzw: NDArray[np.float64]
    notes: list[str]  # what had to be inferred or mended, for the user to see


def read_tum(path: Path) -> Trajectory:
    with read_lines(path, LIMIT_BYTES) as text:
        table = Table(path, text, _COLUMNS, _NAMES)
        if not table.found:
            if table.header:
                raise table.refuse_header(_NAMES, _FORM)
            if len(table.first_row) != len(_NAMES):
                raise table.error(f"{len(table.first_row)} values, but {_FORM}")
            table.assume(_NAMES)
        stamps, values = Stamps(table), array("d")
        for cells in table.rows():
            stamps.add(cells)
            try:
                values.extend(_pose([table.number(cells, name) for name in _NAMES[1:]]))
            except ValueError as error:
                raise table.error(str(error)) from None

    notes: list[str] = []
    first_s, since_s = stamps.seconds(None, _LONGEST_STEP_S, notes)
    t_s = first_s + since_s
    if (back := np.diff(t_s) < 0).any():
        notes.append(
            f"{path}: line {stamps.lines[back.argmax() + 1]}: out of order; sorted by time"
        )
    order = np.argsort(t_s, kind="stable")
    order = order[np.append(np.diff(t_s[order]) > 0, True)]  # an equal stamp replaces its pose
    poses = np.array(values).reshape(-1, 7)[order]
    return Trajectory(t_s[order], poses[:, :3], poses[:, 3:], notes)


def parse_tum_line(line: str) -> list[float] | None:
    """The eight numbers of one live line; None for a comment or a blank. Raises ValueError."""
    words = line.lstrip("\ufeff").partition("#")[0].split()
    if not words:
        return None
    if len(words) != len(_NAMES):
        raise ValueError(f"{len(words)} values, but {_FORM}")
    t_s, *pose = (number(word) for word in words)
    return [t_s, *_pose(pose)]


def _pose(values: list[float]) -> list[float]:
    if max(map(abs, values)) > _FARTHEST_M:
        raise ValueError("a value is too large for a pose")
    length = math.hypot(*values[3:])
    if length < 1e-6:
        raise ValueError("the quaternion is zero")
    return values[:3] + [part / length for part in values[3:]]
