"""A log as CSV or as a TUM trajectory, a line a tick."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import TextIO

import numpy as np

from trundle import codes
from trundle_host.common.escaping import safe
from trundle_host.log import Chunk, Log
from trundle_host.log.signals import Signals
from trundle_host.log.summary import RunSummary
from trundle_host.model.entries import STATES
from trundle_host.model.fixes import sigmas_m_of
from trundle_host.model.reckoning import Floats

_COLUMNS = ["t_s", "x_m", "y_m", "heading_rad", "v_m_s", "w_rad_s"]
_TRUTH = ["true_x_m", "true_y_m", "true_heading_rad"]
_MEASURED = {  # each column's field of the tick, and how many of that make one unit
    "measured_v_m_s": ("measured_mm_s", 1e3),
    "measured_w_rad_s": ("measured_mrad_s", 1e3),
    "sigma_m": ("sigma_100um", 1e4),
    "sigma_rad": ("sigma_100urad", 1e4),
}
_FIX = ["fix_residual_m", "fix_residual_rad", "fix_accepted"]
_MEASURED_FORM = ",%.3f,%.3f,%.4f,%.4f,%.6f,%.6f,%.0f"


def write_csv(
    log: Log,
    chunks: Iterable[Chunk],
    file: TextIO,
    truth: bool,
    labels: bool,
    measured: bool = False,
) -> int:
    """Returns the number of rows. Without `labels`, every cell is a number or empty."""
    columns = _COLUMNS + _TRUTH if truth else _COLUMNS
    headings = list(columns)
    if labels:
        headings += ["state", "node"]
    if measured:
        headings += [*_MEASURED, *_FIX]
    file.write(",".join(headings) + "\n")
    form = ",".join(["%.6f"] * len(columns))
    summary, written, node = RunSummary(log), 0, ""
    for chunk in chunks:
        at = Signals.of(chunk, log.run_of(chunk).meta.origin_m)
        rows = np.column_stack([at.t_s, at.pose, at.v_m_s, at.w_rad_s, at.truth])[:, : len(columns)]
        lines = [(form % tuple(row)).replace("nan", "") for row in rows.tolist()]
        if labels:
            passed = dict(_passed(summary, chunk))
            for row, state in enumerate(chunk.ticks["state"].tolist()):
                node = passed.get(at.t_s[row], node)
                lines[row] += f",{STATES.get(state, state)},{node}"
        if measured:  # last, so that no other column moves
            for row, cells in enumerate(_measured(log, chunk).tolist()):
                lines[row] += (_MEASURED_FORM % tuple(cells)).replace("nan", "")
        file.write("\n".join(lines) + "\n")
        written += len(lines)
    return written


def wants_measured(log: Log) -> bool:
    """Whether a CSV gets the measured columns by default: for a real drive, or a run with fixes."""
    events = (event for chunk in log.chunks() for event in chunk.events)
    return "measured_mm_s" in log.columns and (
        log.meta.real_drive or any(event.code == codes.EVENT_FIX for event in events)
    )


def _measured(log: Log, chunk: Chunk) -> Floats:
    """The measured columns. A cell is NaN if the log lacks its field, or the tick has no fix."""
    table = np.full((len(chunk), len(_MEASURED) + len(_FIX)), np.nan)
    for column, (field, per_unit) in enumerate(_MEASURED.values()):
        if field in log.columns:
            table[:, column] = chunk.ticks[field] / per_unit
            if field == "sigma_100um":
                table[:, column] = sigmas_m_of(chunk.ticks[field])
    for event in chunk.events:
        if event.code == codes.EVENT_FIX:
            words, cells = event.words, table[event.tick - chunk.first_tick, len(_MEASURED) :]
            cells[2] = words["status"] == codes.FIX_ACCEPTED
            if words["status"] in (codes.FIX_ACCEPTED, codes.FIX_OUTLIER):
                cells[0] = math.hypot(words["residual_x_um"], words["residual_y_um"]) / 1e6
                cells[1] = words["residual_urad"] / 1e6
    return table


def _passed(summary: RunSummary, chunk: Chunk) -> Iterator[tuple[float, str]]:
    """The nodes passed in this chunk, as cells, each with its time."""
    earlier = max(len(summary.trips) - 1, 0)
    summary.add(chunk)
    for trip in summary.trips[earlier:]:
        for index, t_s in trip.passed_s.items():
            node = trip.route.nodes.get(index)
            if t_s >= chunk.t_s[0] and node and not node.is_added:
                yield t_s, text_cell(node.id)


def text_cell(text: str) -> str:
    """A cell that a spreadsheet will not take for a formula."""
    text = safe(text)
    if re.match(r"\s*[-+=@]", text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"'


def write_tum(log: Log, chunks: Iterable[Chunk], file: TextIO, truth: bool) -> int:
    """Returns the number of poses. With `truth`, the true ones in place of the estimates."""
    written = 0
    for chunk in chunks:
        at = Signals.of(chunk, log.run_of(chunk).meta.origin_m)
        rows = np.column_stack([at.t_s, at.truth if truth else at.pose])
        rows = rows[np.isfinite(rows).all(axis=1)]
        file.writelines(tum_line(*row) for row in rows.tolist())
        written += len(rows)
    return written


def tum_line(t_s: float, x_m: float, y_m: float, heading_rad: float) -> str:
    qz, qw = math.sin(heading_rad / 2), math.cos(heading_rad / 2)
    return f"{t_s:.6f} {x_m:.6f} {y_m:.6f} 0 0 0 {qz:.9f} {qw:.9f}\n"
