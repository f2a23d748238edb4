"""The report of a log, gathered in the same pass that checks it."""

from pathlib import Path

import numpy as np

from trundle import codes
from trundle_host.analysis.check import Review
from trundle_host.errors import TrundleError
from trundle_host.log import Chunk
from trundle_host.log.signals import Signals
from trundle_host.model.reckoning import Floats
from trundle_host.ui.report import document, wording
from trundle_host.ui.report.document import Json, chart
from trundle_host.ui.report.envelope import Envelope
from trundle_host.ui.report.summary import facts

_MOST_FIXES = 20_000
_MEASURED = ("v", "w", "path", "true_path", "allowed", "fix", "drift", "tick")


class LogReport:
    """Give `watch` to `check_log`, then `write`."""

    def __init__(self) -> None:
        self._envelope = Envelope()
        self._fixes_seen = 0
        self._last: Floats | None = None

    def watch(self, review: Review, chunk: Chunk, at: Signals) -> None:
        residuals_m = np.full(len(chunk), np.nan)
        for fix in review.summary.fixes[self._fixes_seen :]:
            if fix.status == "accepted":
                residuals_m[fix.tick - chunk.first_tick] = fix.residual_m
        self._fixes_seen = len(review.summary.fixes)
        tick_us = chunk.ticks["tick_us"]
        sampled = np.column_stack([at.t_s, at.pose, at.truth, chunk.ticks["state"]])
        measured = np.column_stack(
            [
                at.v_m_s,
                at.w_rad_s,
                *review.tracking.errors_m * 1e3,
                review.tracking.allowed_m * 1e3,
                residuals_m * 1e3,
                np.hypot(*(at.pose - at.truth)[:, :2].T) * 1e3,
                np.where(tick_us > 0, tick_us, np.nan),
            ]
        )
        self._envelope.add(chunk.first_tick, sampled, measured)
        self._last = sampled[-1]

    def write(self, review: Review, out: Path) -> None:
        summary, log = review.summary, review.log
        if self._last is None:
            raise TrundleError(f"{log.path}: holds no ticks to report on")
        sampled, low, high = self._samples(review, self._last)
        trips = summary.trips
        floor = document.floor_plan(
            log.meta.graph_edges,
            [list(trip.nodes.values()) for trip in trips],
            (segment for trip in trips for segment in trip.segments),
            log.config,
        )
        for key, accepted in (("fixes", True), ("refused_fixes", False)):
            fixes = [fix for fix in summary.fixes if (fix.status == "accepted") == accepted]
            floor[key] = [(fix.x_m, fix.y_m) for fix in fixes[:: len(fixes) // _MOST_FIXES + 1]]
        t_s, poses, truth, states = sampled[:, 0], sampled[:, 1:4], sampled[:, 4:7], sampled[:, 7]
        document.write(
            out,
            {
                "title": log.meta.title or log.path.name,
                "driven": True,
                "facts": facts(review),
                "verdict": wording.verdict(review.results),
                "checks": review.as_json()["checks"],
                "tally": wording.corner_tally([c for t in trips for c in t.inner_corners()]),
                "corners": [
                    row
                    for trip in trips
                    for row in document.corner_rows(trip.inner_corners(), trip.nodes, trip.passed_s)
                ],
                "holes": [(began_s, resumed.t_s) for began_s, resumed in summary.holes],
                "footprint_m": log.config.footprint_um / 1e6,
                "map": floor,
                "charts": _charts(review, low, high),
                **document.track(t_s, poses, truth, states, log.meta.origin_m),
            },
        )

    def _samples(self, review: Review, last: Floats) -> tuple[Floats, Floats, Floats]:
        """With the very last tick, and a row of NaN in each hole so that no line crosses it."""
        sampled, low, high = self._envelope.arrays()
        if sampled[-1, 0] < last[0]:
            sampled = np.vstack([sampled, last])
            low, high = np.vstack([low, low[-1]]), np.vstack([high, high[-1]])
        holes_s = np.array([began_s + 1e-6 for began_s, _ in review.summary.holes])
        rows = sampled[:, 0].searchsorted(holes_s)
        sampled, low, high = (np.insert(a, rows, np.nan, axis=0) for a in (sampled, low, high))
        sampled[np.isnan(sampled[:, 0]), 0] = holes_s
        return sampled, low, high


def _charts(review: Review, low: Floats, high: Floats) -> list[Json]:
    def line(column: str, name: str, colour: str) -> Json | None:
        index = _MEASURED.index(column)
        return document.line(name, colour, low[:, index], high[:, index], dots=column == "fix")

    config = review.log.config
    motion = [
        chart("Speed", "m/s", 2, config.speed_um_s / 1e6, line("v", "commanded", "driven")),
        chart("Turn rate", "rad/s", 2, config.turn_urad_s / 1e6, line("w", "commanded", "driven")),
    ]
    errors = [line("path", "estimated", "driven"), line("true_path", "true", "truth")]
    if review.summary.fixes and errors[0]:
        errors.append(line("allowed", "allowed", "graph"))
    drift = line("drift", "estimate from truth", "truth"), line("fix", "fix residual", "fix")
    return [
        *(motion if review.summary.mode == codes.MODE_DRIVE else []),
        chart("Path error", "mm", 1, review.tracking.tolerance_m * 1e3, *errors),
        chart("Drift", "mm", 1, None, *drift),
        chart("Tick time", "µs", 0, config.period_us, line("tick", "with I/O", "driven")),
    ]
