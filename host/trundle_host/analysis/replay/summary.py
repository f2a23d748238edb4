"""What came of replaying an encoder log."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from trundle import codes
from trundle.estimate import drift
from trundle_host.common.text import plural
from trundle_host.log import Chunk
from trundle_host.log.signals import Signals
from trundle_host.model.entries import FIX_STATUSES, WARNINGS
from trundle_host.model.route import ORIGIN, Point, Pose


@dataclass
class ReplaySummary:
    """`str()` gives the lines that `trundle replay` prints."""

    where: str
    ticks: int = 0
    end: Pose = ORIGIN
    fixes: Counter[str] = field(default_factory=Counter)  # by status, such as accepted
    drift: dict[str, int] | None = None  # the words of the last drift event
    errors_m: list[NDArray[np.float64]] = field(default_factory=list)  # against the truth
    warned: Counter[str] = field(default_factory=Counter)  # the rows with each warning

    def __str__(self) -> str:
        x_m, y_m, heading_rad = self.end
        lines = [
            f"Replayed {plural(self.ticks, 'row')} on {self.where}.",
            f"Ends at x {x_m:.4f} m, y {y_m:.4f} m, heading {np.degrees(heading_rad):.3f}°.",
        ]
        if self.errors_m:
            errors_mm = 1e3 * np.concatenate(self.errors_m)
            lines.append(
                f"Error against the truth: {np.sqrt(np.mean(errors_mm**2)):.1f} mm RMS, "
                f"{errors_mm.max():.1f} mm at worst, {errors_mm[-1]:.1f} mm at the end."
            )
        if statuses := [
            f"{count:,} {status.replace('_', ' ')}" for status, count in self.fixes.items()
        ]:
            lines.append(f"Fixes: {', '.join(statuses)}.")
        for name, rows in (+self.warned).items():
            lines.append(f"Warning: {name}, in {plural(rows, 'row')}.")
        if self.drift:
            warning = self.drift["warning"]
            lines.append(
                f"Drift: {self.drift['um_per_m'] / 1e3:.1f} mm a metre"
                f"{' (too much)' if warning & drift.PER_METRE else ''}, "
                f"{np.degrees(self.drift['urad_per_turn'] / 1e6):.2f}° a turn"
                f"{' (too much)' if warning & drift.PER_TURN else ''}."
            )
        return "\n".join(lines)

    def add(self, chunk: Chunk, origin_m: Point) -> None:
        at = Signals.of(chunk, origin_m)
        self.ticks += len(chunk)
        self.end = Pose(*at.pose[-1].tolist())
        errors_m = np.hypot(*(at.pose - at.truth)[:, :2].T)
        if np.isfinite(errors_m).any():
            self.errors_m.append(errors_m[np.isfinite(errors_m)])
        for bit, name in WARNINGS.items():
            self.warned[name] += int(np.count_nonzero(chunk.ticks["warnings"] & bit))
        for event in chunk.events:
            if event.code == codes.EVENT_FIX:
                self.fixes[FIX_STATUSES[event.words["status"]]] += 1
            elif event.code == codes.EVENT_DRIFT:
                self.drift = event.words
            elif event.code == codes.EVENT_REFUSED:
                self.fixes["out_of_range"] += 1
