"""Other people's encoder logs: a time and two counts a row, and perhaps a gyro and the truth."""

import math
from array import array
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import numpy as np

from trundle_host.common.text import MEGABYTE, quote, read_lines, suggest
from trundle_host.errors import TrundleError
from trundle_host.files.readers.stamps import TIME, TIME_UNITS, Stamps
from trundle_host.files.readers.table import METRES, RADIANS, Column, Table
from trundle_host.model.reckoning import IMPOSSIBLE_M_S, Counts, Floats
from trundle_host.settings.sections import Robot

LIMIT_BYTES = 512 * MEGABYTE


def _wheel(side: str) -> Column:
    nouns = "count counts tick ticks enc encoder wheel pulses delta d".split()  # noqa: SIM905
    words = [side, f"d{side}", f"{side}_encoder_ticks", f"{side}_wheel_ticks"]
    for name in (side, side[0]):
        words += [
            f"{a}{gap}{b}" for n in nouns for a, b in ((name, n), (n, name)) for gap in ("_", "")
        ]
    return Column(" ".join([*words, side[0]]), {"": 1, "counts": 1, "ticks": 1, "pulses": 1})


def _truth(*names: str) -> str:
    forms = ("true_{}", "{}_true", "truth_{}", "gt_{}", "{}_gt", "ground_truth_{}", "mocap_{}")
    return " ".join(form.format(name) for form in forms for name in names)


_RATES = {
    **dict.fromkeys(("", "rad_s", "rad_sec", "radps"), 1),
    **dict.fromkeys(("deg_s", "deg_sec", "dps"), math.pi / 180),
}
_COLUMNS = {
    "t": TIME,
    "left": _wheel("left"),
    "right": _wheel("right"),
    "gyro": Column("gyro gyro_z gz yaw_rate angular_velocity_z", _RATES),
    "true_x": Column(_truth("x"), METRES),
    "true_y": Column(_truth("y"), METRES),
    "true_heading": Column(_truth("heading", "yaw", "theta"), RADIANS),
}
_NEEDED = ("t", "left", "right")
_TRUTH = ("true_x", "true_y", "true_heading")
_UNKNOWN = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-"}
_REMEDY = "name the columns in order, as in --columns t,left,right"
_LONGEST_STEP_S = 2
_WIDEST_STEP = 1 << 30
_FASTEST_RAD_S = 35  # 2000°/s, where gyros end


@dataclass(frozen=True)
class EncoderRun:
    """A row for each distinct stamp. Counts start at zero and never wrap."""

    start_s: float  # the first stamp, on the file's own clock
    t_us: Counts  # since then
    left: Counts
    right: Counts
    truth: Floats | None  # x_m, y_m, heading_rad; NaN in rows where it was lost
    notes: list[str]  # what had to be inferred or mended, for the user to see
    gyro_rad_s: Floats | None = None  # the mean since the row before; NaN where it was lost


def read_encoder_csv(
    path: Path,
    robot: Robot,
    columns: str | None = None,
    deltas: bool = False,
    time_unit: str | None = None,
) -> EncoderRun:
    """`robot` gives the counters' modulus, and the size of a count to tell a wrap from motion."""
    if time_unit is not None and time_unit not in TIME_UNITS:
        raise TrundleError(f"--time-unit {quote(time_unit)}: must be s, ms, us or ns")
    with read_lines(path, LIMIT_BYTES) as text:
        table = Table(path, text, _COLUMNS, _NEEDED)
        word = table.found["left"].word if table.found else ""
        deltas = deltas or "delta" in word or word.startswith("d") or word.endswith("_d")
        _name_columns(table, columns)
        stamps, raw, truth, gyro = _read_rows(table)

    notes: list[str] = []
    start_s, since_s = stamps.seconds(time_unit, _LONGEST_STEP_S, notes)
    lines = np.array(stamps.lines)
    if since_s[-1] < 0 and (np.diff(since_s) <= 0).all():  # newest first
        start_s, since_s = start_s + since_s[-1], since_s[::-1] - since_s[-1]
        raw, truth, gyro, lines = raw[::-1], truth[::-1], gyro[::-1], lines[::-1]
    t_us = np.rint(since_s * 1e6).astype(np.int64)
    if (back := np.diff(t_us) < 0).any():
        raise table.error("t: earlier than the row before", lines[back.argmax() + 1])

    if deltas:
        steps = raw[1:]
        _refuse_doubled_rows(table, t_us, raw, lines)
        if raw[0].any():
            notes.append(f"{path}: line {lines[0]}: motion before the first stamp is left out")
    else:
        steps = np.diff(raw, axis=0)
        if len(raw) > 100 and 0 < 20 * np.ptp(raw) < np.abs(steps).sum() and np.ptp(raw) < 1000:
            notes.append(f"{path}: the counts hardly add up; if each is a change, add --deltas")
    wheels = []
    for index, side in enumerate(("left", "right")):
        counter = None if deltas else raw[:, index]
        moved = _unwrap(table, side, steps[:, index], counter, t_us, lines, robot, notes)
        wheels.append(np.concatenate(([0], np.cumsum(moved))))
    keep = np.append(np.diff(t_us) > 0, True)  # an equal stamp replaces its row
    known = truth[keep] if truth.shape[1] == len(_TRUTH) and np.isfinite(truth).any() else None
    if truth.shape[1] and known is None:
        notes.append(f"{path}: the truth is left out, as it needs all of {', '.join(_TRUTH)}")
    left, right = (counts[keep] - counts[keep][0] for counts in wheels)
    rates_rad_s = gyro[keep] if np.isfinite(gyro).any() else None
    return EncoderRun(float(start_s), t_us[keep], left, right, known, notes, rates_rad_s)


def _name_columns(table: Table, columns: str | None) -> None:
    if columns is not None:
        names = [name.strip().casefold() for name in columns.replace(";", ",").split(",")]
        for name in names:
            if name != "-" and name not in _COLUMNS:
                hint = suggest(name, _COLUMNS) or f"; choose from {', '.join(_COLUMNS)} and -"
                raise TrundleError(f"--columns: unknown column {quote(name)}{hint}")
            if name != "-" and names.count(name) > 1:
                raise TrundleError(f"--columns: {name} is named twice")
        if missing := [name for name in _NEEDED if name not in names]:
            raise TrundleError(f"--columns: {missing[0]} is missing")
        headed = table.found
        table.assume(names)
        # A header's unit still counts where it agrees on the column.
        for name, found in headed.items():
            if name in table.found and table.found[name].position == found.position:
                table.found[name] = found
    elif not table.found:
        if table.header:
            raise table.refuse_header(_NEEDED, _REMEDY)
        raise table.error(f"there is no header; {_REMEDY}")


def _read_rows(table: Table) -> tuple[Stamps, Counts, Floats, Floats]:
    stamps, counts, truth, gyro = Stamps(table), array("q"), array("d"), array("d")
    true_columns = [(name, table.found[name].position) for name in _TRUTH if name in table.found]
    for cells in table.rows():
        stamps.add(cells)
        counts.append(_count(table, cells, "left"))
        counts.append(_count(table, cells, "right"))
        if "gyro" in table.found:
            gyro.append(_rate(table, cells))
        if any(cells[position].casefold() in _UNKNOWN for _, position in true_columns):
            truth.extend([math.nan] * len(true_columns))
        else:
            truth.extend([table.number(cells, name) for name, _ in true_columns])
    rows = len(stamps.lines)
    return (
        stamps,
        np.array(counts).reshape(rows, 2),
        np.array(truth).reshape(rows, len(true_columns)),
        np.array(gyro),
    )


def _rate(table: Table, cells: list[str]) -> float:
    cell = cells[table.found["gyro"].position]
    rate_rad_s = math.nan if cell.casefold() in _UNKNOWN else table.number(cells, "gyro")
    if abs(rate_rad_s) > _FASTEST_RAD_S:
        raise table.error(
            f"gyro: {quote(cell)} is too fast a turn; for degrees a second, call it gyro_dps"
        )
    return rate_rad_s


def _count(table: Table, cells: list[str], side: str) -> int:
    plain = table.plain(cells, side)
    count = int(plain) if plain.removeprefix("-").isdigit() else Decimal(plain)
    if not -(1 << 63) <= count < 1 << 64 or count != int(count):
        raise table.error(f"{side}: {quote(plain)} is not a whole count of at most 64 bits")
    return (int(count) + (1 << 63)) % (1 << 64) - (1 << 63)


def _refuse_doubled_rows(table: Table, t_us: Counts, raw: Counts, lines: Counts) -> None:
    """Changes under one stamp add up, unless the row may just have been written twice."""
    repeated = np.diff(t_us) == 0
    same = (raw[1:] == raw[:-1]).all(axis=1)
    doubled = repeated & same & raw[1:].any(axis=1)
    if doubled.any() and not (repeated & ~same).any():
        raise table.error(
            "repeats the stamp and the changes of the row before; "
            "delete it if it is a copy, or give it its own stamp",
            lines[doubled.argmax() + 1],
        )


def _short_way(steps: Counts, modulus: int) -> Counts:
    return (steps + modulus // 2) % modulus - modulus // 2


def _unwrap(
    table: Table,
    side: str,
    steps: Counts,
    counter: Counts | None,
    t_us: Counts,
    lines: Counts,
    robot: Robot,
    notes: list[str],
) -> Counts:
    """Each row's motion, with the counter's wraps taken out. Any other jump is refused."""
    if not len(steps):
        return steps
    gaps_s = np.diff(t_us) / 1e6
    usual_s = np.median(gaps_s[gaps_s > 0]) if gaps_s.any() else _LONGEST_STEP_S
    count_m = math.pi * robot.diameter_left_m / robot.counts_per_rev
    reach = IMPOSSIBLE_M_S * np.maximum(gaps_s, usual_s) / count_m + 1
    if counter is not None:
        steps = _short_way(steps, min(robot.counter_modulus or _WIDEST_STEP, _WIDEST_STEP))
        span = int(counter.max()) - int(counter.min())
        across = np.abs(steps) > 0.75 * span
        usual = np.abs(steps[~across]).max(initial=0)
        # A wrap crosses the whole span, which wheels may do only once, and no faster than usual.
        wraps = across.any() and span > 200 and (usual > 0 or (np.abs(steps) > reach).any())
        if wraps and not robot.counter_modulus:
            modulus = 1 << span.bit_length()
            mended = _short_way(steps, min(modulus, _WIDEST_STEP))
            near = 2 * usual + 16
            if np.abs(mended[across]).max() <= near < modulus / 2:
                notes.append(f"{table.path}: {side} was taken to wrap at {modulus}")
                steps = mended
            elif across.sum() > 1 and 20 * usual < span:
                reach = np.where(across, 0, reach)
    if (jumps := np.abs(steps.astype(float)) > reach).any():
        row = int(jumps.argmax())
        raise table.error(
            f"{side}: jumps by {steps[row]} counts in {gaps_s[row]:g} s; if the counter wraps, "
            "set robot.counter_modulus, else check robot.counts_per_rev and --time-unit",
            lines[row + 1],
        )
    return steps
