"""Other people's encoder logs: a time and two counts a row, and perhaps a gyro and the truth."""

import math
from array import array
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import numpy as np

from trundle_host.common.text import MEGABYTE, quote, read_lines
from trundle_host.errors import TrundleError
from trundle_host.files.readers.counters import LONGEST_STEP_S, counts_of, counts_per_metre, unwrap
from trundle_host.files.readers.encoder_columns import (
    SIDES,
    TRUTH,
    holds_changes,
    open_table,
    travel_per_unit_m,
)
from trundle_host.files.readers.stamps import REPLACED, TIME_UNITS, Stamps
from trundle_host.files.readers.table import Table
from trundle_host.model.reckoning import Counts, Floats
from trundle_host.settings.sections import RobotSection

LIMIT_BYTES = 512 * MEGABYTE
FASTEST_RAD_S = 35  # 2000°/s, where gyros end

_UNKNOWN = {"", "nan", "na", "n/a", "#n/a", "null", "none", "-"}
_FARTHEST = 1e9  # a wheel's travel, in metres or radians
_OTHER_UNIT = 20  # degrees give 57 times the radians, and centimetres 100 times the metres


@dataclass(frozen=True)
class EncoderRun:
    """A row for each distinct stamp. Counts start at zero and never wrap."""

    start_s: float  # the first stamp, on the file's own clock
    t_us: Counts  # since then
    left: Counts
    right: Counts
    truth: Floats | None  # x_m, y_m, heading_rad; NaN in rows where it was lost
    notes: list[str]  # what had to be inferred or repaired, for the user to see
    gyro_rad_s: Floats | None = None  # the mean since the row before; NaN where it was lost


def read_encoder_csv(
    path: Path,
    robot: RobotSection,
    columns: str | None = None,
    deltas: bool = False,
    time_unit: str | None = None,
) -> EncoderRun:
    """The run in an encoder CSV.

    path       the file
    robot      gives the counters' modulus, and the size of a count to tell a wrap from motion
    columns    their names in order, such as "t,-,left,right", where the header lacks them
    deltas     each row holds the change since the row before
    time_unit  "s", "ms", "us" or "ns", where the header names none
    """
    if time_unit is not None and time_unit not in TIME_UNITS:
        raise TrundleError(f"--time-unit {quote(time_unit)}: must be s, ms, us or ns")
    notes: list[str] = []
    with read_lines(path, LIMIT_BYTES, notes.append) as text:
        table = open_table(path, text, columns)
        deltas = deltas or holds_changes(table)
        stamps, raw, truth, gyro = _read_rows(table, travel_per_unit_m(table, robot), deltas)

    start_s, since_s = stamps.seconds(time_unit, LONGEST_STEP_S, notes)
    lines = np.array(stamps.lines)
    if since_s[-1] < 0 and (np.diff(since_s) <= 0).all():
        table.notes.add("the newest row is first, so the rows were read from the last")
        start_s, since_s = start_s + since_s[-1], since_s[::-1] - since_s[-1]
        raw, truth, gyro, lines = raw[::-1], truth[::-1], gyro[::-1], lines[::-1]
    t_us = np.rint(since_s * 1e6).astype(np.int64)
    if (back := np.diff(t_us) < 0).any():
        raise table.error("t: earlier than the row before", lines[back.argmax() + 1])

    counts = _counts(table, raw, deltas, t_us, lines, robot)
    keep = np.append(np.diff(t_us) > 0, True)
    if not deltas:
        table.notes.add_lines(REPLACED, lines[~keep])
    truth = truth[keep]
    known = truth if truth.shape[1] == len(TRUTH) and np.isfinite(truth).any() else None
    if truth.shape[1] and known is None:
        table.notes.add(f"the truth is left out, as it needs all of {', '.join(TRUTH)}")
    left, right = (counts[keep] - counts[keep][0]).T.copy()
    rates_rad_s = gyro[keep] if np.isfinite(gyro).any() else None
    run = EncoderRun(float(start_s), t_us[keep], left, right, known, notes, rates_rad_s)
    _note_other_units(table, run, robot)
    notes += table.notes
    return run


def _read_rows(
    table: Table, per_unit_m: Floats | None, deltas: bool
) -> tuple[Stamps, Counts | Floats, Floats, Floats]:
    """Read the stamps, the wheels, the truth and the gyro.

    The wheels are in counts, or in metres if `per_unit_m` is given.
    """
    stamps, counts = Stamps(table), array("q")
    travel, truth, gyro = array("d"), array("d"), array("d")
    true_columns = [(name, table.found[name].position) for name in TRUTH if name in table.found]
    for cells in table.recorded_rows(() if deltas else SIDES):
        stamps.add(cells)
        for side in SIDES:
            if per_unit_m is None:
                counts.append(_count(table, cells, side))
            else:
                travel.append(_travel(table, cells, side))
        if "gyro" in table.found:
            gyro.append(_rate(table, cells))
        if any(cells[position].casefold() in _UNKNOWN for _, position in true_columns):
            truth.extend([math.nan] * len(true_columns))
        else:
            truth.extend([table.number(cells, name) for name, _ in true_columns])
    rows = len(stamps.lines)
    raw = np.reshape(counts or travel, (rows, 2))
    raw = raw if per_unit_m is None else raw * per_unit_m
    return stamps, raw, np.reshape(truth, (rows, len(true_columns))), np.array(gyro)


def _count(table: Table, cells: list[str], side: str) -> int:
    plain = table.plain(cells, side)
    count = int(plain) if plain.removeprefix("-").isdigit() else Decimal(plain)
    if not -(1 << 63) <= count < 1 << 64 or count != int(count):
        raise table.error(
            f"{side}: {quote(plain)} is not a whole count of at most 64 bits; "
            f"if it is travel, call the column {side}_m or {side}_rad"
        )
    return (int(count) + (1 << 63)) % (1 << 64) - (1 << 63)


def _travel(table: Table, cells: list[str], side: str) -> float:
    if abs(travel := table.number(cells, side)) > _FARTHEST:
        raise table.error(f"{side}: too far for a wheel's travel")
    return travel


def _rate(table: Table, cells: list[str]) -> float:
    cell = cells[table.found["gyro"].position]
    rate_rad_s = math.nan if cell.casefold() in _UNKNOWN else table.number(cells, "gyro")
    if abs(rate_rad_s) > FASTEST_RAD_S:
        raise table.error(
            f"gyro: {quote(cell)} is too fast a turn; for degrees a second, call it gyro_dps"
        )
    return rate_rad_s


def _counts(
    table: Table,
    raw: Counts | Floats,
    deltas: bool,
    t_us: Counts,
    lines: Counts,
    robot: RobotSection,
) -> Counts:
    """Both wheels' counts since the first row."""
    if deltas:
        _refuse_doubled_rows(table, t_us, raw, lines)
        if raw[0].any():
            table.notes.add("motion before the first stamp is left out", lines[0])
    elif len(raw) > 100 and 0 < np.ptp(raw) < min(np.abs(np.diff(raw.T)).sum() / 20, 1000):
        table.notes.add("the counts hardly add up; if each is a change, add --deltas")
    if raw.dtype.kind == "f":  # the total is rounded, so that the errors do not add up
        totals = counts_of(np.asarray(raw.cumsum(axis=0) if deltas else raw, float), robot)
        steps, counters = np.diff(totals, axis=0), None
    else:
        whole = np.asarray(raw, np.int64)
        steps, counters = (whole[1:], None) if deltas else (np.diff(whole, axis=0), whole)
    counts = np.zeros(raw.shape, np.int64)
    for at, side in enumerate(SIDES):
        counter = None if counters is None else counters[:, at]
        counts[1:, at] = unwrap(table, side, steps[:, at], counter, t_us, lines, robot).cumsum()
    return counts


def _note_other_units(table: Table, run: EncoderRun, robot: RobotSection) -> None:
    """Note a column without a unit whose values the wheels show to be far from SI units."""
    wheels = [run.right, run.left] if robot.swap_encoders else [run.left, run.right]
    travel_m = np.transpose(wheels) / counts_per_metre(robot)
    turn_rad = np.ptp(travel_m[:, 1] - travel_m[:, 0]) / robot.track_m
    spans = {}
    if run.gyro_rad_s is not None:
        angles_rad = np.nancumsum(run.gyro_rad_s * np.diff(run.t_us, prepend=0) / 1e6)
        spans["gyro", "gyro_dps"] = np.ptp(angles_rad), turn_rad
    if run.truth is not None:
        x_m, y_m, heading_rad = np.nanmax(run.truth, axis=0) - np.nanmin(run.truth, axis=0)
        spans["true_x", "true_x_mm"] = max(x_m, y_m), np.abs(np.diff(travel_m, axis=0)).sum() / 2
        spans["true_heading", "true_heading_deg"] = heading_rad, turn_rad
    for (name, example), (span, by_wheels) in spans.items():
        if not table.found[name].unit and span > _OTHER_UNIT * max(by_wheels, 0.35):
            table.notes.add(
                f"{name} changes {_OTHER_UNIT} times more than the wheels say; "
                f"if it is not in SI units, name its unit, as in {example}"
            )


def _refuse_doubled_rows(table: Table, t_us: Counts, raw: Counts | Floats, lines: Counts) -> None:
    """Refuse a row that seems to be written twice. Otherwise, changes with one stamp add up."""
    repeated = np.diff(t_us) == 0
    same = (raw[1:] == raw[:-1]).all(axis=1)
    doubled = repeated & same & raw[1:].any(axis=1)
    if doubled.any() and not (repeated & ~same).any():
        raise table.error(
            "repeats the stamp and the changes of the row before; "
            "delete it if it is a copy, or give it its own stamp",
            lines[doubled.argmax() + 1],
        )
