"""Other people's encoder logs, with or without fixes, run through the firmware into a log."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from trundle import codes
from trundle.config import WORKSPACE_UM, Config
from trundle.fixed import LARGEST
from trundle.poses import drift
from trundle.poses.odometry import Odometry
from trundle_host.analysis.replay.rerun import rerun
from trundle_host.common import feedback
from trundle_host.errors import TrundleError
from trundle_host.files.outputs import replacing
from trundle_host.files.readers.encoders import EncoderRun, read_encoder_csv
from trundle_host.files.readers.tum import read_tum
from trundle_host.log import TICK, Chunk, Entry, LogWriter, Meta
from trundle_host.model.entries import FIX_STATUSES
from trundle_host.model.reckoning import (
    Counts,
    Poses,
    changed,
    compose,
    heading_of,
    inverse,
    metres_per_count,
    reckon,
    wrapped,
)
from trundle_host.model.route import ORIGIN, Pose
from trundle_host.protocol.words import HEALTHY
from trundle_host.runtimes.base import Runtime
from trundle_host.settings import Settings

_CHUNK_TICKS = 2000
_LONGEST_STEP_US = 1 << 28  # longer gaps are shortened to this on the board's clock, which wraps
_NEAR_M = 100  # a start further out moves the origin
_FIRST_FIXES = 5


@dataclass
class CsvReplay:
    """What came of it. `str()` of this is a few lines for people."""

    where: str
    ticks: int = 0
    end: Pose = ORIGIN
    fixes: Counter[str] = field(default_factory=Counter)  # by what became of them
    drift: dict[str, int] | None = None  # the words of the last drift event
    errors_m: list[NDArray[np.float64]] = field(default_factory=list)  # against the truth

    def __str__(self) -> str:
        x_m, y_m, heading_rad = self.end
        lines = [
            f"Replayed {self.ticks:,} row{'s' * (self.ticks > 1)} on {self.where}.",
            f"Ends at x {x_m:.4f} m, y {y_m:.4f} m, heading {np.degrees(heading_rad):.3f}°.",
        ]
        if self.errors_m:
            errors_mm = 1e3 * np.concatenate(self.errors_m)
            lines.append(
                f"Error against the truth: {np.sqrt(np.mean(errors_mm**2)):.1f} mm RMS, "
                f"{errors_mm.max():.1f} mm at worst, {errors_mm[-1]:.1f} mm at the end."
            )
        if fates := [f"{count:,} {fate.replace('_', ' ')}" for fate, count in self.fixes.items()]:
            lines.append(f"Fixes: {', '.join(fates)}.")
        if self.drift:
            warning = self.drift["warning"]
            lines.append(
                f"Drift: {self.drift['um_per_m'] / 1e3:.1f} mm a metre"
                f"{' (too much)' * bool(warning & drift.PER_METRE)}, "
                f"{np.degrees(self.drift['urad_per_turn'] / 1e6):.2f}° a turn"
                f"{' (too much)' * bool(warning & drift.PER_TURN)}."
            )
        return "\n".join(lines)

    def add(self, chunk: Chunk, origin_m: Poses) -> None:
        poses = np.column_stack([chunk.ticks[name] for name in ("x_um", "y_um", "heading_urad")])
        self.ticks += len(chunk)
        self.end = Pose(*(poses[-1] / 1e6 + origin_m).tolist())
        if chunk.truth is not None:
            errors_m = np.hypot(*(poses / 1e6 - chunk.truth)[:, :2].T)
            if np.isfinite(errors_m).any():
                self.errors_m.append(errors_m[np.isfinite(errors_m)])
        for event in chunk.events:
            if event.code == codes.EVENT_FIX:
                self.fixes[FIX_STATUSES[event.words["status"]]] += 1
            elif event.code == codes.EVENT_DRIFT:
                self.drift = event.words
            elif event.code == codes.EVENT_REFUSED:
                self.fixes["out_of_range"] += 1


def replay_csv(
    path: Path,
    output: Path,
    runtime: Runtime,
    settings: Settings,
    *,
    columns: str | None = None,
    deltas: bool = False,
    time_unit: str | None = None,
    fixes: Path | None = None,
    fix_delay_s: float = 0.0,
    start: Pose | None = None,
) -> CsvReplay:
    """A row is a tick. Without `start` the run is placed by its truth, else by its first fixes."""
    if not 0 <= fix_delay_s <= 500:
        raise TrundleError("--fix-delay: must be 0 to 500 seconds")
    if fix_delay_s and fixes is None:
        raise TrundleError("--fix-delay: there are no fixes to delay; add --fixes FILE.tum")
    run = read_encoder_csv(path, settings.robot, columns, deltas, time_unit)
    for note in run.notes:
        feedback.warn(note)
    config = _config_for(run, settings, path)
    fix_us, fix_poses = _read_fixes(fixes, run) if fixes else (run.t_us[:0], np.empty((0, 3)))

    first = np.array(start) if start else _find_start(run, config, fix_us, fix_poses)
    origin_m = np.rint(first) * [1, 1, 0] * (np.abs(first[:2]).max() > _NEAR_M)
    board_us = np.cumsum(np.minimum(np.diff(run.t_us, prepend=0), _LONGEST_STEP_US))
    begin = [codes.MODE_OBSERVE, *_words(first - origin_m), 0, *config.values()]
    commands = {0: Entry.command(0, codes.BEGIN, begin)}
    # A tick takes one command, so of the fixes that arrive together it takes the newest.
    due = np.maximum(np.searchsorted(run.t_us, fix_us + round(fix_delay_s * 1e6)), 1)
    stamps_us = np.rint(np.interp(fix_us, run.t_us, board_us)).astype(int) & LARGEST
    weight_q = codes.UNSET  # the settings apply
    for tick, stamp_us, pose in zip(due.tolist(), stamps_us, fix_poses - origin_m, strict=True):
        if tick < len(board_us):
            commands[tick] = Entry.command(tick, codes.FIX, [stamp_us, *_words(pose), weight_q])

    result = CsvReplay(runtime.where)
    meta = Meta(runtime.where, title=path.name, origin_m=(float(origin_m[0]), float(origin_m[1])))
    with (
        replacing(output) as partial,
        LogWriter(partial, config, meta) as log,
        feedback.progress("Replaying", len(board_us)) as done,
    ):
        for chunk in rerun(runtime, _chunks(run, board_us, commands, origin_m)):
            _refuse_beyond_reach(chunk, path)
            log.write(chunk)
            result.add(chunk, origin_m)
            done(result.ticks)
    if skipped := int((due < len(board_us)).sum()) - (len(commands) - 1):
        result.fixes["overtaken_by_a_newer_one"] = skipped
    return result


def _config_for(run: EncoderRun, settings: Settings, path: Path) -> Config:
    """The settings, at the file's own rate and with its counts already unwrapped."""
    config = changed(settings.config(), counter_modulus=0)
    if len(run.t_us) < 2:
        return config
    steps = np.abs(np.diff([run.left, run.right])).max(axis=0)
    steps_m = steps * np.abs(metres_per_count(config)).max()
    if steps_m.max() * 1e6 >= Odometry(config).longest_um:
        t_s = run.start_s + run.t_us[steps_m.argmax()] / 1e6
        raise TrundleError(
            f"{path}: after t = {t_s:.3f} s: a wheel goes {steps_m.max():.0f} m between two rows, "
            "too far to tell the path; split the file there"
        )
    usual_us = min(int(np.median(np.diff(run.t_us))), _LONGEST_STEP_US // 5)
    return changed(
        config,
        period_us=min(max(usual_us, 1000), 50_000),
        overrun_us=max(config.overrun_us, 4 * usual_us),
    )


def _read_fixes(path: Path, run: EncoderRun) -> tuple[Counts, Poses]:
    """Those within the run: their times since its start, and their poses on the floor."""
    track = read_tum(path)
    for note in track.notes:
        feedback.warn(note)
    t_us = np.rint((track.t_s - run.start_s) * 1e6)
    inside = (t_us >= 0) & (t_us <= run.t_us[-1])
    if not inside.any():
        raise TrundleError(
            f"{path}: its stamps, {track.t_s[0]:.3f} to {track.t_s[-1]:.3f} s, miss the counts', "
            f"{run.start_s:.3f} to {run.start_s + run.t_us[-1] / 1e6:.3f} s; both need one clock"
        )
    if not inside.all():
        feedback.warn(f"{path}: {(~inside).sum()} fixes lie outside the run's time, and are unused")
    poses = np.column_stack(
        (track.position_m[inside, :2], heading_of(track.quaternion_xyzw[inside]))
    )
    return t_us[inside].astype(np.int64), poses


def _find_start(run: EncoderRun, config: Config, fix_us: Counts, fix_poses: Poses) -> Poses:
    """Reckon back from the first true pose, or from the most central of the first few fixes."""
    if run.truth is not None:
        rows = np.flatnonzero(np.isfinite(run.truth[:, 0]))[:1]
        known = run.truth[rows]
    else:
        rows = np.searchsorted(run.t_us, fix_us[:_FIRST_FIXES])
        known = fix_poses[:_FIRST_FIXES]
    if not len(rows):
        return np.zeros(3)
    left, right = run.left[: rows[-1] + 1], run.right[: rows[-1] + 1]
    if config.swap_encoders:
        left, right = right, left
    starts = compose(known, inverse(reckon(config, left, right)[rows]))
    apart = starts[:, None] - starts
    distances = np.hypot(apart[..., 0], apart[..., 1]) + np.abs(wrapped(apart[..., 2]))
    start: Poses = starts[distances.sum(axis=1).argmin()]
    return start


def _words(pose: Poses) -> list[int]:
    x_um, y_um = np.clip(pose[:2] * 1e6, -LARGEST, LARGEST)
    return [round(x_um), round(y_um), round(float(wrapped(pose[2])) * 1e6)]


def _chunks(
    run: EncoderRun, board_us: Counts, commands: dict[int, Entry], origin_m: Poses
) -> Iterator[Chunk]:
    for first in range(0, len(board_us), _CHUNK_TICKS):
        rows = slice(first, first + _CHUNK_TICKS)
        ticks = np.zeros(len(board_us[rows]), TICK)
        ticks["now_us"] = board_us[rows] & LARGEST
        ticks["left"] = run.left[rows] & LARGEST
        ticks["right"] = run.right[rows] & LARGEST
        ticks["flags"] = HEALTHY
        yield Chunk(
            first,
            run.start_s + run.t_us[rows] / 1e6,
            ticks,
            None if run.truth is None else run.truth[rows] - origin_m,
            [commands[tick] for tick in range(first, first + len(ticks)) if tick in commands],
        )


def _refuse_beyond_reach(chunk: Chunk, path: Path) -> None:
    out_um = np.maximum(np.abs(chunk.ticks["x_um"]), np.abs(chunk.ticks["y_um"]))
    if (beyond := out_um > WORKSPACE_UM * 1.07).any():
        raise TrundleError(
            f"{path}: t = {chunk.t_s[beyond.argmax()]:.3f} s: the robot leaves the workspace, "
            "535 m either way from the origin; split the file there"
        )
