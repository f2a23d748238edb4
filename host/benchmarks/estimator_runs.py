"""Drives with known truth, the fixes that different localisers give of them, and two estimators."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from trundle import codes
from trundle.core import Core
from trundle.fixed import LARGEST
from trundle_host.model.reckoning import Floats, metres_per_count
from trundle_host.settings import Settings, load_settings

_TICK_S = 0.01
_TOP_M_S = 0.8
_ACCEL_M_S2 = 0.5
_TURN_ACCEL_RAD_S2 = 2.0
_SIZE_ERROR = 0.01  # the σ of each diameter, and of the track
_SLIP_M_PER_ROOT_M = 0.0005
_SETTLED_M = 10.0  # Errors count from here on.


@dataclass(frozen=True)
class Drive:
    """One row for each tick."""

    settings: Settings
    t_s: Floats
    counts: Floats  # of the left and the right wheel
    truth: Floats  # x_m, y_m, and heading_rad, which is not wrapped

    @property
    def travel_m(self) -> Floats:
        """The distance by the wheels. Summing a measured truth would add up its noise too."""
        steps_m = np.diff(self.counts, axis=0, prepend=self.counts[:1])
        steps_m = steps_m * metres_per_count(self.settings.config())
        return np.cumsum(np.abs(steps_m.mean(axis=1)))


class GivenFix(NamedTuple):
    arrives_s: float
    stamp_s: float
    pose: Floats  # Its heading is NaN if it has none.
    sigma_m: float | None  # as it is stated


@dataclass(frozen=True)
class Localiser:
    """Half of its variance wanders over a second. It states its σ only if `states_sigma` is set."""

    sigma_m: float = 0.02
    sigma_deg: float | None = 1.0  # None gives no heading.
    every_s: float = 0.1
    every_m: float | None = None  # This replaces `every_s`.
    every_rad: float = math.inf
    late_s: float = 0.1
    stamps_off_s: float = 0.0
    jumps: bool = False  # About every 10 s it is 0.15 m and 3° off for 0.3 s.
    frozen_s: float = 0.0  # Every 15 s it repeats one pose for so long.
    until_m: float = math.inf
    states_sigma: bool = False

    def fixes(self, drive: Drive, seed: int) -> list[GivenFix]:
        random = np.random.default_rng([seed, 1])
        sigmas = np.array([self.sigma_m, self.sigma_m, math.radians(self.sigma_deg or 0)])
        wander, jump = random.normal(size=3), np.zeros(3)
        last_s, next_jump_s, jump_s = 0.0, random.exponential(10), -math.inf
        fixes: list[GivenFix] = []
        for row in self._rows(drive):
            t_s = float(drive.t_s[row])
            kept, last_s = math.exp(last_s - t_s), t_s
            wander = kept * wander + math.sqrt(1 - kept**2) * random.normal(size=3)
            pose = drive.truth[row] + sigmas * (wander + random.normal(size=3)) / math.sqrt(2)
            if self.jumps and t_s >= next_jump_s:
                bearing_rad, sense = random.uniform(0, math.tau), random.choice([-1, 1])
                jump = np.array([math.cos(bearing_rad), math.sin(bearing_rad), 0]) * 0.15
                jump[2] = sense * math.radians(3)
                jump_s, next_jump_s = t_s, t_s + random.exponential(10)
            pose += jump * (t_s < jump_s + 0.299)
            if fixes and t_s % 15 > 15 - self.frozen_s:
                pose = fixes[-1].pose
            if self.sigma_deg is None:
                pose[2] = math.nan
            stated = self.sigma_m if self.states_sigma else None
            fixes.append(GivenFix(t_s + self.late_s, t_s + self.stamps_off_s, pose, stated))
        return fixes

    def _rows(self, drive: Drive) -> Iterator[int]:
        travel_m, headings_rad, last = drive.travel_m, drive.truth[:, 2], 0
        for row in range(1, int(np.searchsorted(travel_m, self.until_m))):
            if self.every_m is None:
                due = drive.t_s[row] // self.every_s > drive.t_s[last] // self.every_s
            else:
                due = travel_m[row] - travel_m[last] >= self.every_m
            if due or abs(headings_rad[row] - headings_rad[last]) >= self.every_rad:
                last = row
                yield row


def _ramped(amount: float, top: float, accel: float) -> Floats:
    """The speeds in each tick of a move from rest to rest."""
    top = min(top, math.sqrt(amount * accel))
    t_s = np.arange(0, amount / top + top / accel, _TICK_S)
    speeds: Floats = np.minimum(top, accel * np.minimum(t_s, t_s[-1] - t_s))
    return speeds


def simulated_drive(seed: int, length_m: float = 40) -> Drive:
    """Straights and arcs with turns on the spot between them, on wheels of the wrong size."""
    random = np.random.default_rng([seed, 0])
    moves, driven_m = [np.zeros((50, 2))], 0.0
    while driven_m < length_m:
        v_m_s = _ramped(random.uniform(3, 8), _TOP_M_S, _ACCEL_M_S2)
        along_m = np.cumsum(v_m_s) * _TICK_S
        bend_m, bend_rad = random.uniform(1, 2), random.choice([-1, 1]) * random.uniform(0.5, 1.6)
        in_bend = np.clip(5 * (bend_m / 2 - np.abs(along_m - along_m[-1] / 2)), 0, 1)
        moves.append(np.column_stack((v_m_s, v_m_s * in_bend * bend_rad / bend_m)))
        w_rad_s = _ramped(random.uniform(0.5, 3), 1.5, _TURN_ACCEL_RAD_S2) * random.choice([-1, 1])
        moves.append(np.column_stack((0 * w_rad_s, w_rad_s)))
        driven_m += along_m[-1]
    ahead_m, turn_rad = np.concatenate(moves).T * _TICK_S
    heading_rad = np.cumsum(turn_rad)
    place = np.cumsum(ahead_m * np.exp(1j * (heading_rad - turn_rad / 2)))

    settings = load_settings(None, [])
    *diameters, track = 1 + random.normal(0, _SIZE_ERROR, 3)
    rolled_m = ahead_m[:, None] + np.outer(turn_rad, [-0.5, 0.5]) * track * settings.robot.track_m
    rolled_m += random.normal(size=rolled_m.shape) * _SLIP_M_PER_ROOT_M * np.sqrt(np.abs(rolled_m))
    counts = np.cumsum(rolled_m, axis=0) / diameters / metres_per_count(settings.config())
    truth = np.column_stack((place.real, place.imag, heading_rad))
    return Drive(
        settings, np.arange(len(truth), dtype=np.float64) * _TICK_S, np.floor(counts), truth
    )


def optiodom_drives(data: Path) -> list[Drive]:
    settings = load_settings(data / "optiodom/robot.toml")
    tables = (
        np.loadtxt(path, delimiter=",") for path in sorted(data.glob("optiodom/free/*/*.csv"))
    )
    return [
        Drive(settings, rows[:, 0], np.cumsum(rows[:, [5, 4]], axis=0), rows[:, 1:4])
        for rows in tables
    ]


def kobuki_drives(data: Path) -> list[Drive]:
    """Its gyro is left out."""
    overrides = ["robot.counter_modulus=0", "loop.rate_hz=40"]
    settings, drives = load_settings(data / "kobuki/robot.toml", overrides), []
    for path in sorted(data.glob("kobuki/*.csv")):
        rows = np.genfromtxt(path, delimiter=",", skip_header=1)
        rows = rows[np.isfinite(rows[:, 4])]
        truth = np.column_stack((rows[:, 4:6], np.unwrap(rows[:, 6])))
        drives.append(
            Drive(settings, rows[:, 0], np.unwrap(rows[:, 1:3], period=65536, axis=0), truth)
        )
    return drives


def by_trundle(
    drive: Drive, fixes: list[GivenFix], on_core: Callable[[Core], None] | None = None
) -> Floats:
    """The core's x_m, y_m and σ in each tick. A tick takes one fix."""

    def words(pose: Floats) -> list[int]:
        x_m, y_m, heading_rad = pose
        heading = codes.UNSET if math.isnan(heading_rad) else round(heading_rad % math.tau * 1e6)
        return [round(x_m * 1e6), round(y_m * 1e6), heading]

    x_um, y_um, heading_urad = words(drive.truth[0])
    core = Core(drive.settings.config(), codes.MODE_OBSERVE, x_um, y_um, heading_urad, 0)
    if on_core:
        on_core(core)
    waiting, rows = fixes[::-1], []
    for t_s, (left, right) in zip(drive.t_s.tolist(), drive.counts.tolist(), strict=True):
        command = []
        if waiting and waiting[-1].arrives_s <= t_s + 1e-6:
            _, stamp_s, pose, sigma_m = waiting.pop()
            sigma_um = codes.UNSET if sigma_m is None else round(sigma_m * 1e6)
            command = [
                codes.FIX,
                round(stamp_s * 1e6) & LARGEST,
                *words(pose),
                codes.UNSET,
                sigma_um,
            ]
        inputs = round(t_s * 1e6) & LARGEST, round(left) & LARGEST, round(right) & LARGEST
        core.tick(*inputs, codes.COUNTS_VALID, command, len(command))
        rows.append((core.x_um, core.y_um, 100 * core.sigma_100um))
    return np.divide(np.array(rows, np.float64), 1e6)


def by_wpilib(drive: Drive, fixes: list[GivenFix], fix_sigma: float) -> Floats:
    """Its x_m and y_m in each tick, with this σ for fixes in m and rad. Its default is 0.1."""
    from wpimath.estimator import DifferentialDrivePoseEstimator
    from wpimath.geometry import Pose2d, Rotation2d
    from wpimath.kinematics import DifferentialDriveKinematics

    track_m = drive.settings.robot.track_m
    wheels_m = (drive.counts - drive.counts[0]) * metres_per_count(drive.settings.config())
    estimator = DifferentialDrivePoseEstimator(
        DifferentialDriveKinematics(track_m), Rotation2d(), 0, 0, Pose2d(*drive.truth[0])
    )
    waiting, rows = fixes[::-1], []
    for t_s, (left_m, right_m) in zip(drive.t_s.tolist(), wheels_m.tolist(), strict=True):
        estimator.updateWithTime(t_s, Rotation2d((right_m - left_m) / track_m), left_m, right_m)
        while waiting and waiting[-1].arrives_s <= t_s + 1e-6:
            _, stamp_s, (x_m, y_m, heading_rad), _ = waiting.pop()
            sigmas = (fix_sigma, fix_sigma, fix_sigma)
            if math.isnan(heading_rad):  # Its manual says to give such a heading a huge σ.
                heading_rad = estimator.getEstimatedPosition().rotation().radians()
                sigmas = (fix_sigma, fix_sigma, 1e6)
            estimator.addVisionMeasurement(Pose2d(x_m, y_m, heading_rad), stamp_s, sigmas)
        pose = estimator.getEstimatedPosition()
        rows.append((pose.x, pose.y))
    return np.array(rows)


@dataclass(frozen=True)
class Case:
    name: str
    localiser: Localiser = field(default_factory=Localiser)
    worst: bool = False  # The measure is the worst error, and not the RMS.
    recordings: Callable[[Path], list[Drive]] | None = None

    def errors_m(self, drive: Drive, estimates: Floats) -> tuple[Floats, Floats]:
        """The rows that count, and their errors. Where the fixes end, only the rest counts."""
        from_m = self.localiser.until_m if self.recordings else _SETTLED_M
        counted = drive.travel_m >= from_m
        return estimates[counted], np.hypot(*(estimates[:, :2] - drive.truth[:, :2])[counted].T)

    def figure_m(self, drive: Drive, estimates: Floats) -> float:
        errors_m = self.errors_m(drive, estimates)[1]
        return float(errors_m.max() if self.worst else np.sqrt(np.mean(errors_m**2)))

    def share_within_two_sigmas(self, drive: Drive, estimates: Floats) -> float:
        counted, errors_m = self.errors_m(drive, estimates)
        return float(np.mean(errors_m <= 2 * counted[:, 2]))


CASES = {
    "plain": Case("10 Hz, σ 20 mm and 1°"),
    "tags": Case("floor tags every 2 m", Localiser(0.003, 0.5, every_m=2), worst=True),
    "jumps": Case("jumps of 0.15 m", Localiser(jumps=True)),
    "stamps": Case("stamps 50 ms off", Localiser(stamps_off_s=0.05)),
    "frozen": Case("frozen for 2 s", Localiser(frozen_s=2)),
    "sparse": Case(
        "every 0.25 m, with jumps",
        Localiser(0.03, 1.5, every_m=0.25, every_rad=0.2, late_s=0.2, jumps=True),
    ),
    "position": Case("position only, σ 0.1 m", Localiser(0.1, None, states_sigma=True)),
    "optiodom": Case("OptiOdom, blind after 5 m", Localiser(until_m=5), True, optiodom_drives),
    "kobuki": Case("Kobuki, blind after 2.5 m", Localiser(until_m=2.5), True, kobuki_drives),
}
