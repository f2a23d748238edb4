"""The report of a log, gathered in the same pass that checks it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from trundle import codes
from trundle_host.analysis.check import Review
from trundle_host.common.json_type import Json
from trundle_host.errors import TrundleError
from trundle_host.log import Chunk
from trundle_host.log.signals import Signals
from trundle_host.model.fixes import sigmas_m_of
from trundle_host.model.reckoning import Floats, wrapped
from trundle_host.ui.report import document, incident, time_use, wording
from trundle_host.ui.report.document import chart
from trundle_host.ui.report.envelope import Envelope
from trundle_host.ui.report.summary import details, facts, title
from trundle_host.ui.report.table import ReportTable

_MOST_FIXES = 20_000
_MOST_MARKS = 200


@dataclass(frozen=True)
class Samples:
    """A run, thinned. Each row stands for a group of ticks; in a hole it is NaN."""

    t_s: Floats
    poses: Floats
    truth: Floats
    states: Floats
    ranges: dict[str, tuple[Floats, Floats]]  # the lowest and the highest, by name

    def line(self, key: str, name: str, colour: str, dots: bool = False) -> Json | None:
        return document.line(name, colour, *self.ranges[key], dots)

    def known(self, key: str, name: str, colour: str) -> Json | None:
        """As `line`, but None if the field is all zeros, as it is in a log that lacks it."""
        return self.line(key, name, colour) if np.nan_to_num(self.ranges[key]).any() else None


class LogReport:
    """Give `watch` to `check_log`, then `write`."""

    def __init__(self) -> None:
        self._envelope = Envelope()
        self._keys: list[str] = []
        self._fixes_seen = 0
        self._last: Floats | None = None

    def watch(self, review: Review, chunk: Chunk, at: Signals) -> None:
        fix_m, fix_rad, refused_m = np.full((3, len(chunk)), np.nan)
        for fix in review.summary.fixes.since(self._fixes_seen):
            row = fix.tick - chunk.first_tick
            if fix.status == "accepted":
                fix_m[row], fix_rad[row] = fix.residual_m, abs(fix.residual_rad)
            elif fix.status == "outlier":
                refused_m[row] = fix.residual_m
        self._fixes_seen = len(review.summary.fixes)
        ticks, drift = chunk.ticks, at.pose - at.truth
        values = {
            "v": at.v_m_s,
            "w": at.w_rad_s,
            "measured_v": ticks["measured_mm_s"] / 1e3,
            "measured_w": ticks["measured_mrad_s"] / 1e3,
            "path": review.tracking.errors_m[0] * 1e3,
            "true_path": review.tracking.errors_m[1] * 1e3,
            "allowed": review.tracking.allowed_m * 1e3,
            "fix": fix_m * 1e3,
            "refused": refused_m * 1e3,
            "drift": np.hypot(*drift[:, :2].T) * 1e3,
            "sigma": sigmas_m_of(ticks["sigma_100um"]) * 1e3,
            "fix_deg": np.degrees(fix_rad),
            "drift_deg": np.degrees(np.abs(wrapped(drift[:, 2]))),
            "sigma_deg": np.degrees(ticks["sigma_100urad"] / 1e4),
            "tick": np.where(ticks["tick_us"] > 0, ticks["tick_us"], np.nan),
        }
        sampled = np.column_stack([at.t_s, at.pose, at.truth, ticks["state"]])
        self._envelope.add(chunk.first_tick, sampled, np.column_stack(list(values.values())))
        self._keys, self._last = list(values), sampled[-1]

    def samples(self, review: Review) -> Samples:
        """The thinned run with its very last tick.

        Each hole gets a row of NaN, so that no line crosses it.
        """
        if self._last is None:
            raise TrundleError(f"{review.log.path}: holds no ticks to report on")
        sampled, low, high = self._envelope.arrays()
        if sampled[-1, 0] < self._last[0]:
            sampled = np.vstack([sampled, self._last])
            low, high = np.vstack([low, low[-1]]), np.vstack([high, high[-1]])
        holes_s = np.array([hole.began_s + 1e-6 for hole in review.summary.holes])
        rows = sampled[:, 0].searchsorted(holes_s)
        sampled, low, high = (np.insert(a, rows, np.nan, axis=0) for a in (sampled, low, high))
        sampled[np.isnan(sampled[:, 0]), 0] = holes_s
        ranges = {key: (low[:, index], high[:, index]) for index, key in enumerate(self._keys)}
        return Samples(sampled[:, 0], sampled[:, 1:4], sampled[:, 4:7], sampled[:, 7], ranges)

    def write(self, review: Review, out: Path) -> None:
        summary, log, samples = review.summary, review.main_run.log, self.samples(review)
        routes = [(trip.inner_corners(), trip.entered_s()) for trip in summary.trips]
        floor = floor_of(review)
        laid = [(s, s.serial in trip.followed_s) for trip in summary.trips for s in trip.segments]
        floor["planned"] = document.outlines(segment for segment, begun in laid if begun)
        floor["undriven"] = document.outlines(segment for segment, begun in laid if not begun)
        for trip, route in zip(summary.trips, routes, strict=True):
            floor["corners"] += document.corner_marks(trip.route.nodes, *route)
        for key, accepted in (("fixes", True), ("refused_fixes", False)):
            places = summary.fixes.places(accepted)
            floor[key] = places[:: len(places) // _MOST_FIXES + 1].tolist()
        failures = incident.failures(review)
        name = "driven" if np.isnan(samples.truth).all() else "estimate"
        document.Report(
            "report",
            title(review),
            facts(review),
            floor,
            samples.t_s,
            [
                document.DrawnRun(
                    name, "driven", log.config, samples.poses, samples.states, samples.truth
                )
            ],
            _charts(review, samples),
            [
                incident.causes_table(review),
                incident.troubles_table(summary),
                time_use.as_table(summary),
                incident.stops_table(summary),
                incident.corners_table(routes),
                incident.checks_table(review),
                _details_table(review),
            ],
            verdict=wording.verdict(review.results),
            began_s=(failures[0].began_s or failures[0].t_s or 0) if failures else None,
            marks=list(marks_of(review)),
            holes=[(hole.began_s, hole.ended_s) for hole in summary.holes],
            unix_zeros_s=summary.clock_steps(),
        ).write(out)


def floor_of(*reviews: Review) -> Json:
    log = reviews[0].main_run.log
    routes = [list(trip.route.nodes.values()) for each in reviews for trip in each.summary.trips]
    floor = next(filter(None, (review.main_run.log.meta.floor for review in reviews)), None)
    walls = {review.main_run.log.meta.sim.get("wall_x_m") for review in reviews}
    drawn = document.floor_plan(log.meta.graph_edges, routes, log.config, floor)
    return drawn | {"walls_x_m": [x_m for x_m in walls if isinstance(x_m, int | float)]}


def marks_of(review: Review) -> Iterator[Json]:
    """Where each failure began. Those that began together share one mark."""
    summary = review.summary
    began = [(each.t_s, summary.places[each.tick], each.text) for each in summary.faults]
    began += [
        (result.began_s, result.began_m, result.rule)
        for result in review.failures
        if result.began_s is not None and result.began_m and result.rule != "faults"
    ]
    together: dict[float, tuple[tuple[float, float], dict[str, None]]] = {}
    for t_s, place_m, name in sorted(began)[:_MOST_MARKS]:
        together.setdefault(t_s, (place_m, {}))[1][wording.rule(name)] = None
    for t_s, ((x_m, y_m), names) in together.items():
        yield {"t_s": t_s, "x": x_m, "y": y_m, "text": ", ".join(names)}


def _details_table(review: Review) -> ReportTable:
    table = ReportTable("details", "The robot", ("", ""))
    for line in details(review):
        table.add(None, *line)
    return table


def _charts(review: Review, samples: Samples) -> list[Json]:
    line, known = samples.line, samples.known
    # The runs of a shift may have different limits, and the highest is drawn.
    runs = [run for run in review.runs if run.distance_m] or review.runs
    speed_um_s, turn_urad_s, period_us = (
        max(getattr(run.log.config, name) for run in runs)
        for name in ("speed_um_s", "turn_urad_s", "period_us")
    )
    driven = review.summary.mode == codes.MODE_DRIVE

    def motion(title: str, unit: str, limit_micro: int, key: str) -> Json:
        commanded = line(key, "commanded", "driven") if driven else None
        measured = known(f"measured_{key}", "measured", "truth")
        return chart(title, unit, 2, limit_micro / 1e6 if driven else None, commanded, measured)

    def pose(title: str, unit: str, digits: int, suffix: str) -> Json:
        drift = line(f"drift{suffix}", "from truth", "truth")
        residual = line(f"fix{suffix}", "fix residual", "fix", dots=True)
        return chart(
            title, unit, digits, None, drift, known(f"sigma{suffix}", "σ", "driven"), residual
        )

    errors = [line("path", "estimated", "driven"), line("true_path", "true", "truth")]
    limit_mm: float | None = review.main_run.tolerance_m * 1e3
    allowed = line("allowed", "limit", "route")
    if review.summary.fixes and errors[0] and allowed:  # Fixes widen the limit for a while.
        errors, limit_mm = [*errors, allowed | {"dashed": True}], None
    return [
        motion("Speed", "m/s", speed_um_s, "v"),
        motion("Turn rate", "rad/s", turn_urad_s, "w"),
        chart("Path error", "mm", 1, limit_mm, *errors),
        pose("Position estimate", "mm", 1, ""),
        pose("Heading estimate", "°", 2, "_deg"),
        chart("Outliers", "mm", 0, None, line("refused", "fix residual", "fail", dots=True)),
        chart("Tick time", "µs", 0, period_us, line("tick", "with I/O", "driven")),
    ]
