"""The tuning run: a ramp that finds the duties, then steps back, ahead and turning each way."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from trundle.codes import FULL_DUTY
from trundle.config import Config
from trundle.estimate.odometry import count_step
from trundle.fixed import LARGEST
from trundle_host.errors import TrundleError
from trundle_host.model.reckoning import Floats, metres_per_count
from trundle_host.owner.events import State

FLOOR_M = 1.0  # The robot stays this near to where it started.
TOP_M_S = 0.4

_SIDES = ("left", "right")
_RAMP_PER_S = 0.25
_MOST_TO_START = 0.65
_MOST_DUTY = 0.8
_LEAST_SPAN = 0.08  # between the low duty and the high one
_SLOWEST_M_S = 0.2  # A slower run would show too little of the inertia.
_STARTED_M = 0.002
_STOPPING_M = 0.15
_STOPPING_S = 0.4
_LONGEST_LEG_M = 0.7  # Even the low duty may be fast, for a motor with much stiction.
_STALL_S = 0.3
_REST_S = 0.3
# Each leg goes through these shares of the way from the low duty to the high one, at these times.
_LEG_S = (0.0, 0.3, 0.5, 0.8, 1.0, 1.3, 1.5, 1.8, 2.0, 2.2)
_LEG_SHARES = (0, 0, 1, 1, 0, 0, 1, 1, 0, 0)
_LEGS = ((-1, -1), (1, 1), (-1, 1), (1, -1))

_BLOCKED = "is blocked, or its motor or its encoder does not work; `trundle doctor` checks those"
MISWIRED = "a wheel counts against its duty; `trundle doctor` finds the wiring that is wrong"
LIFTED = "the wheels turn but the robot does not move; it is lifted off the floor, or they slip"
_FAULTS = {"encoder_frozen": f"a wheel {_BLOCKED}", "encoder_reversed": MISWIRED, "slip": LIFTED}


class TuningFailed(TrundleError):
    def __init__(self, cause: str) -> None:
        super().__init__(f"tuning has stopped and gives no figures: {cause}")


@dataclass
class TuningLeg:
    """One stretch of the run, with a row for each tick.

    Each pair is for the real left and right wheel, and is positive forwards.
    """

    directions: tuple[int, int]
    times_s: list[float] = field(default_factory=list)
    duties: list[Floats] = field(default_factory=list)  # from that tick until the next
    travels_m: list[Floats] = field(default_factory=list)
    gyro_urad: list[int | None] = field(default_factory=list)


class TuningRun:
    def __init__(
        self, config: Config, start: State, give: Callable[[float, float], list[State]]
    ) -> None:
        """`give` sets both duties, and returns the ticks since it last returned."""
        self._config = config
        self._give = give
        self._start = self._state = start
        self._count_m = metres_per_count(config)
        self.started_m = _STARTED_M + 2 * float(np.abs(self._count_m).max())
        self._travel_m = np.zeros(2)

    def drive(self) -> list[TuningLeg]:
        """Drive all the legs, or raise TuningFailed. The caller must stop the motors."""
        self._rest()
        low, high = self._find_duties()
        return [self._drive_leg(directions, low, high) for directions in _LEGS]

    def _top_m_s(self) -> float:
        config = self._config
        turning_m_s = config.turn_urad_s * config.track_um / 2e12
        limit_m_s = min(config.speed_um_s, config.wheel_speed_um_s) / 1e6
        limit_m_s = min(limit_m_s, turning_m_s, self._start.speed_cap_m_s or math.inf)
        return min(max(limit_m_s, _SLOWEST_M_S), TOP_M_S)

    def _find_duties(self) -> tuple[float, float]:
        """The duty that starts both wheels, and the one that gives the run's top speed."""
        leg, duty, low = TuningLeg((1, 1)), 0.0, None
        while (
            low is None
            or duty < low + _LEAST_SPAN
            or (duty < _MOST_DUTY and self._state.measured_v_m_s < self._top_m_s())
        ):
            duty = _RAMP_PER_S * self._step(leg, duty)
            moved_m = leg.travels_m[-1] - leg.travels_m[0]
            if moved_m.min() < -2 * self.started_m:
                raise TuningFailed(MISWIRED)
            if low is not None:
                self._require_motion(leg, low)
            elif moved_m.min() > self.started_m:
                low = duty
            elif duty > _MOST_TO_START or moved_m.max() > self._config.track_um / 1e6:
                raise TuningFailed(f"the {_SIDES[moved_m.argmin()]} wheel {_BLOCKED}")
        self._ease_off(leg.directions, duty)
        return low, duty

    def _drive_leg(self, directions: tuple[int, int], low: float, high: float) -> TuningLeg:
        leg, time_s = TuningLeg(directions), 0.0
        while time_s < _LEG_S[-1]:
            share = float(np.interp(time_s, _LEG_S, _LEG_SHARES))
            time_s = self._step(leg, low + (high - low) * share)
            self._require_motion(leg, (low + high) / 2)
            if abs(np.mean(leg.travels_m[-1] - leg.travels_m[0])) > _LONGEST_LEG_M:
                break
        self._ease_off(directions, low)
        return leg

    def _ease_off(self, directions: tuple[int, int], duty: float) -> None:
        leg, time_s = TuningLeg(directions), 0.0
        while time_s < _REST_S:
            time_s = self._step(leg, duty * (1 - time_s / _REST_S))
        self._rest()

    def _rest(self) -> None:
        leg = TuningLeg((1, 1))
        while True:
            time_s = self._step(leg, 0)
            if time_s >= _REST_S and self._lately_m(leg).max() <= self.started_m:
                return
            if time_s > 10 * _REST_S:
                raise TuningFailed("the robot does not come to rest; is the floor level?")

    def _lately_m(self, leg: TuningLeg) -> Floats:
        """How far each wheel has gone in the last moments."""
        first = int(np.searchsorted(leg.times_s, leg.times_s[-1] - _STALL_S))
        return np.abs(leg.travels_m[-1] - leg.travels_m[first])

    def _require_motion(self, leg: TuningLeg, least_duty: float) -> None:
        first = int(np.searchsorted(leg.times_s, leg.times_s[-1] - _STALL_S))
        if first and np.abs(leg.duties[first:]).min() >= least_duty:
            moved_m = self._lately_m(leg)
            if moved_m.min() < self.started_m:
                raise TuningFailed(f"the {_SIDES[moved_m.argmin()]} wheel {_BLOCKED}")

    def _step(self, leg: TuningLeg, duty: float) -> float:
        """Give both wheels this duty in the leg's directions. Returns the leg's time so far."""
        for state in self._give(duty * leg.directions[0], duty * leg.directions[1]):
            self.require_undisturbed(state)
            self._record(leg, state)
        return leg.times_s[-1] - leg.times_s[0]

    def require_undisturbed(self, state: State) -> None:
        if state.faults:
            named = f"it was interrupted by the fault {', '.join(state.faults)}"
            raise TuningFailed(next((_FAULTS[f] for f in state.faults if f in _FAULTS), named))
        if state.held or state.stops != self._start.stops:
            raise TuningFailed("it was interrupted by a stop")
        away_m = math.dist(state.odometry[:2], self._start.odometry[:2])
        if away_m + max(_STOPPING_M, _STOPPING_S * abs(state.measured_v_m_s)) > FLOOR_M:
            raise TuningFailed(f"the robot would go further than {FLOOR_M:g} m; check its sizes")

    def _record(self, leg: TuningLeg, state: State) -> None:
        config = self._config
        steps = [
            count_step(new & LARGEST, old & LARGEST, config.counter_modulus, LARGEST)
            for new, old in zip(state.counts, self._state.counts, strict=True)
        ]
        self._state = state
        self._travel_m = (
            self._travel_m + self._count_m * steps[:: -1 if config.swap_encoders else 1]
        )
        outputs = np.array(state.motor_outputs[:: -1 if config.swap_motors else 1])
        leg.times_s.append(state.monotonic_s)
        leg.duties.append(outputs * (config.motor_sign_left, config.motor_sign_right) / FULL_DUTY)
        leg.travels_m.append(self._travel_m)
        leg.gyro_urad.append(state.gyro_urad)
