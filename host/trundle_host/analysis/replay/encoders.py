"""Other people's encoder logs, with or without fixes, run through the firmware into a log."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from trundle import codes
from trundle.config import WORKSPACE_UM, Config
from trundle.estimate.odometry import Odometry
from trundle.fixed import LARGEST
from trundle_host.analysis.replay.fixes import GivenFixes, read_fixes, within
from trundle_host.analysis.replay.rerun import rerun
from trundle_host.analysis.replay.summary import ReplaySummary
from trundle_host.common import feedback
from trundle_host.errors import TrundleError
from trundle_host.files.outputs import replacing
from trundle_host.files.readers.encoders import EncoderRun
from trundle_host.log import TICK, Chunk, Entry, LogWriter, Meta
from trundle_host.model.fixes import axle_poses
from trundle_host.model.reckoning import (
    Counts,
    Poses,
    changed,
    compose,
    inverse,
    metres_per_count,
    reckon,
    wrapped,
)
from trundle_host.model.route import Pose
from trundle_host.runtimes.base import Runtime
from trundle_host.settings import Settings
from trundle_host.wire.words import HEALTHY

_CHUNK_TICKS = 2000
_LONGEST_STEP_US = 1 << 28  # longer gaps are shortened to this on the board's clock, which wraps
_NEAR_M = 100  # a start further out moves the origin
_FIRST_FIXES = 5
_ANY_GYRO = 1  # the core asks only whether there is one


def replay_run(
    run: EncoderRun,
    path: Path,
    output: Path,
    runtime: Runtime,
    settings: Settings,
    *,
    fixes: Sequence[Path | GivenFixes] = (),
    fix_delay_s: float = 0.0,
    start: Pose | None = None,
) -> ReplaySummary:
    """Replay each row as one tick, and write the log.

    Without `start`, the run is placed by its truth, or else by its first fixes. Each item of
    `fixes` is a source of its own.
    """
    if not 0 <= fix_delay_s <= 500:
        raise TrundleError("--fix-delay: must be 0 to 500 seconds")
    if fix_delay_s and not fixes:
        raise TrundleError("--fix-delay: there are no fixes to delay; add --fixes FILE.tum")
    config = _config_for(run, settings, path)
    timed = [
        within(read_fixes(each), run, each) if isinstance(each, Path) else within(each, run, path)
        for each in fixes
    ]

    first = np.array(start) if start else _find_start(run, config, timed)
    is_far_out = np.abs(first[:2]).max() > _NEAR_M
    origin_m = np.rint(first) * [1, 1, 0] if is_far_out else np.zeros(3)
    board_us = np.cumsum(np.minimum(np.diff(run.t_us, prepend=0), _LONGEST_STEP_US))
    begin = [codes.MODE_OBSERVE, *_words(first - origin_m), 0, *config.values()]
    commands = {0: Entry.command(0, codes.BEGIN, begin)}
    skipped = 0
    for source, (fix_us, given) in enumerate(timed):
        due = np.maximum(np.searchsorted(run.t_us, fix_us + round(fix_delay_s * 1e6)), 1)
        stamps_us = np.rint(np.interp(fix_us, run.t_us, board_us)).astype(int) & LARGEST
        # A tick takes one command. So of a source's fixes that arrive together it takes the newest,
        # and that waits a few ticks for the fixes of other sources.
        newest = {int(due[index]): index for index in np.flatnonzero(due < len(board_us)).tolist()}
        skipped += int((due < len(board_us)).sum())
        for tick, index in newest.items():
            ticks = range(tick, min(tick + len(timed), len(board_us)))
            if (free := next((each for each in ticks if each not in commands), None)) is not None:
                pose = _words(given.poses[index] - origin_m)
                words = [stamps_us[index], *pose, codes.UNSET, *given.sigma_words(index), source]
                commands[free] = Entry.command(free, codes.FIX, words)
                skipped -= 1

    result = ReplaySummary(runtime.where)
    meta = Meta(runtime.where, title=path.name, origin_m=(float(origin_m[0]), float(origin_m[1])))
    with (
        replacing(output) as partial,
        LogWriter(partial, config, meta) as log,
        feedback.progress("Replaying", len(board_us)) as done,
    ):
        for chunk in rerun(runtime, _chunks(run, board_us, commands, origin_m)):
            _refuse_beyond_reach(chunk, path)
            log.write(chunk)
            result.add(chunk, meta.origin_m)
            done(result.ticks)
    if skipped:
        result.fixes["overtaken_by_a_newer_one"] = skipped
    for note in run.notes:
        feedback.warn(note)
    return result


def _config_for(run: EncoderRun, settings: Settings, path: Path) -> Config:
    """The settings, at the file's own rate, with its counts unwrapped and its gyro, if any."""
    config = settings.config()
    gyro_driver = 0 if run.gyro_rad_s is None else config.gyro_driver or _ANY_GYRO
    config = changed(config, counter_modulus=0, gyro_driver=gyro_driver)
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


def _find_start(run: EncoderRun, config: Config, timed: list[tuple[Counts, GivenFixes]]) -> Poses:
    """Work back by odometry from the first true pose, or the most central of the first fixes."""
    if run.truth is not None:
        rows = np.flatnonzero(np.isfinite(run.truth[:, 0]))[:1]
        known = run.truth[rows]
    else:
        fix_us = np.concatenate([np.empty(0), *(t_us for t_us, _ in timed)])
        poses = np.concatenate([np.empty((0, 3)), *(given.poses for _, given in timed)])
        first = [at for at in np.argsort(fix_us, kind="stable") if np.isfinite(poses[at, 2])]
        if len(poses) and not first:
            raise TrundleError("--fixes: they have no heading, so give --start X,Y,HEADING_DEG")
        rows = np.searchsorted(run.t_us, fix_us[first[:_FIRST_FIXES]])
        known = axle_poses(poses[first[:_FIRST_FIXES]], config)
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
    heading_urad = codes.UNSET if np.isnan(pose[2]) else round(float(wrapped(pose[2])) * 1e6)
    return [round(x_um), round(y_um), heading_urad]


def _gyro_angles(run: EncoderRun) -> tuple[NDArray[np.bool_], Counts]:
    """Whether each row has a reading, and the angle that a board's gyro would give there."""
    rates_rad_s = np.full(len(run.t_us), np.nan) if run.gyro_rad_s is None else run.gyro_rad_s
    heard = np.isfinite(rates_rad_s)
    if not heard.any():
        return heard, np.zeros(len(heard), np.int64)
    # The robot turns on through a lost reading, so the next angle must include that turn.
    rates_rad_s = np.interp(run.t_us, run.t_us[heard], rates_rad_s[heard])
    turns_urad = rates_rad_s * np.diff(run.t_us, prepend=0)
    return heard, np.rint(np.cumsum(turns_urad)).astype(np.int64) & LARGEST


def _chunks(
    run: EncoderRun, board_us: Counts, commands: dict[int, Entry], origin_m: Poses
) -> Iterator[Chunk]:
    heard, gyro_urad = _gyro_angles(run)
    for first in range(0, len(board_us), _CHUNK_TICKS):
        rows = slice(first, first + _CHUNK_TICKS)
        ticks = np.zeros(len(board_us[rows]), TICK)
        ticks["now_us"] = board_us[rows] & LARGEST
        ticks["left"] = run.left[rows] & LARGEST
        ticks["right"] = run.right[rows] & LARGEST
        ticks["flags"] = HEALTHY | codes.GYRO_HEARD * heard[rows]
        ticks["gyro_urad"] = gyro_urad[rows]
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
