"""Which column of an encoder CSV is which, by its header or by `--columns`."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from trundle_host.common.text import quote, suggest
from trundle_host.errors import TrundleError
from trundle_host.files.readers.columns import METRES, RADIANS, Column, per_second, same_scale
from trundle_host.files.readers.counters import radii_m
from trundle_host.files.readers.stamps import TIME
from trundle_host.files.readers.table import Table
from trundle_host.model.reckoning import Floats
from trundle_host.settings.sections import RobotSection

SIDES = ("left", "right")
TRUTH = ("true_x", "true_y", "true_heading")

_COUNTS = {"": 1, **same_scale("counts ticks pulses", 1)}
_RATES = {"": 1, "radps": 1, "dps": RADIANS["deg"], **per_second(RADIANS)}


def _wheel(side: str) -> Column:
    nouns = "count counts tick ticks enc encoder wheel pulses delta d dist distance travel"
    words = [side, f"d{side}", f"{side}_encoder_ticks", f"{side}_wheel_ticks"]
    for name in (side, side[0]):
        pairs = (pair for noun in nouns.split() for pair in ((name, noun), (noun, name)))
        words += [gap.join(pair) for pair in pairs for gap in ("_", "")]
    words += [f"{side}_wheel_{noun}" for noun in ("travel", "distance", "angle", "position")]
    return Column(" ".join([*words, side[0]]), {**METRES, **RADIANS, **_COUNTS})


def _truth(*names: str) -> str:
    forms = ("true_{}", "{}_true", "truth_{}", "gt_{}", "{}_gt", "ground_truth_{}", "mocap_{}")
    return " ".join(form.format(name) for form in forms for name in names)


_COLUMNS = {
    "t": TIME,
    "left": _wheel("left"),
    "right": _wheel("right"),
    "gyro": Column("gyro gyro_z gz yaw_rate angular_velocity_z", _RATES),
    "true_x": Column(_truth("x"), METRES),
    "true_y": Column(_truth("y"), METRES),
    "true_heading": Column(_truth("heading", "yaw", "theta"), RADIANS),
}
_NEEDED = ("t", *SIDES)
_REMEDY = "name the columns in order, as in --columns t,left,right"


def open_table(path: Path, lines: Iterable[str], columns: str | None) -> Table:
    """Open the table, and find its columns from the header or from `--columns`."""
    table = Table(path, lines, _COLUMNS, _NEEDED)
    if columns is not None:
        _name_columns(table, [name.strip() for name in columns.replace(";", ",").split(",")])
    elif not table.found:
        raise table.refuse_header(_NEEDED, _REMEDY)
    elif (gyro := table.found.get("gyro")) and gyro.word != "gyro" and not gyro.unit:
        del table.found["gyro"]  # such a column often holds a chip's raw readings
    return table


def holds_changes(table: Table) -> bool:
    """Whether the header says that each row is a change, as `delta_left` and `dleft` do."""
    word = table.found["left"].word
    return "delta" in word or word.endswith("_d") or (word[0] == "d" and "dist" not in word)


def travel_per_unit_m(table: Table, robot: RobotSection) -> Floats | None:
    """Each wheel's travel for one unit of its column. It is None if the columns hold counts."""
    units = [table.found[side].unit for side in SIDES]
    if all(unit in _COUNTS for unit in units):
        for side in SIDES:
            if any(noun in table.found[side].word for noun in ("dist", "travel", "angle")):
                raise table.error(f"{side}: names no unit; call it {side}_m or {side}_rad")
        return None
    if any(unit in _COUNTS for unit in units):
        raise table.error("one wheel is in counts and the other is not; give both a unit")
    return np.where([unit in METRES for unit in units], 1.0, radii_m(robot))


def _name_columns(table: Table, words: list[str]) -> None:
    names = []
    for word in words:
        if (known := table.vocabulary.find(word, 0)) is not None:
            if known[0] in names:
                raise TrundleError(f"--columns: {known[0]} is named twice")
            names.append(known[0])
        elif word != "-":
            hint = suggest(word, _COLUMNS) or f"; choose from {', '.join(_COLUMNS)} and -"
            raise TrundleError(f"--columns: unknown column {quote(word)}{hint}")
    if missing := [name for name in _NEEDED if name not in names]:
        raise TrundleError(f"--columns: {missing[0]} is missing")
    headed = table.found
    table.assume(words)
    # A header's unit still counts where it agrees on the column.
    for name, given in table.found.items():
        if name in headed and headed[name].position == given.position and not given.unit:
            table.found[name] = headed[name]
