"""The experiments: listening, a wheel turned by hand, and a short nudge of one motor output."""

from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise

from trundle.codes import MODE_OBSERVE
from trundle.config import Config
from trundle.estimate.odometry import count_step
from trundle.fixed import LARGEST
from trundle_host.client import Faulted, Robot, State
from trundle_host.doctor.controller import finer_count_m
from trundle_host.model.reckoning import changed

NUDGE_M_S = 0.1
NUDGE_S = 1.0

MOST_DUTY = 0.5

_DUTY_PER_S = 0.4
_STARTED_COUNTS = 4
_JOG_EVERY_S = 0.02
_SETTLE_S = 0.5

InputCounts = tuple[int, int]  # by encoder input, as they are wired


def turned_by_hand(robot: Robot, config: Config, turn: Callable[[], None]) -> InputCounts:
    robot.begin(config, mode=MODE_OBSERVE)
    return _counted(listen(robot, _SETTLE_S, after=turn), config)


def nudged(robot: Robot, config: Config, output: int) -> tuple[InputCounts, float | None]:
    """Drive one motor output forwards. Returns what the encoders counted, and the counts asked for.

    Bare motors are sent a low duty instead, which asks for no number of counts.
    The guard stays on. If the wiring is wrong it cuts the nudge short, but by then enough is known.
    """
    plain = changed(config, motor_sign_left=1, motor_sign_right=1, swap_motors=0)
    if config.wheel_loop:
        return _powered(robot, plain, output), None
    track_m = config.track_um / 1e6
    # Speed and turn rate must ramp in step, or the other wheel would turn too.
    rim_um_s2 = round(config.turn_accel_urad_s2 * track_m / 2)
    plain.accel_um_s2 = plain.brake_um_s2 = min(config.accel_um_s2, config.brake_um_s2, rim_um_s2)
    plain.turn_accel_urad_s2 = round(2 * plain.accel_um_s2 / track_m)
    towards = 1 if output else -1
    speed_m_s = min(NUDGE_M_S, config.speed_um_s / 1e6, config.turn_urad_s / 1e6 * track_m)

    def nudge() -> None:
        until_s = robot.now() + NUDGE_S
        while robot.now() < until_s:
            robot.jog(speed_m_s / 2, towards * speed_m_s / track_m)
            robot.sleep(_JOG_EVERY_S)

    states = _record_motion(robot, plain, nudge)
    asked_m = sum(state.v_m_s + towards * state.w_rad_s * track_m / 2 for state in states)
    return _counted(states, config), asked_m * config.period_us / 1e6 / finer_count_m(config)


def _powered(robot: Robot, plain: Config, output: int) -> InputCounts:
    """The duty rises only until an encoder counts, and then stays for the length of a nudge."""

    def nudge() -> None:
        first, duty = robot.state, 0.0
        started_s = raised_s = robot.now()
        while (now_s := robot.now()) < raised_s + NUDGE_S:
            counts = _counted([first, robot.state], plain)
            if duty < MOST_DUTY and max(map(abs, counts)) < _STARTED_COUNTS:
                duty, raised_s = min(_DUTY_PER_S * (now_s - started_s), MOST_DUTY), now_s
            robot.jog_duties(*((0, duty) if output else (duty, 0)))
            robot.sleep(_JOG_EVERY_S)

    return _counted(_record_motion(robot, plain, nudge), plain)


def _record_motion(robot: Robot, config: Config, move: Callable[[], None]) -> list[State]:
    """Every tick of `move`, and of the braking after it. A fault only cuts the motion short."""

    def move_and_stop() -> None:
        with suppress(Faulted):
            move()
            robot.cancel()
        robot.wait_for_rest()

    robot.begin(config)
    robot.clear()
    states = listen(robot, _SETTLE_S, after=move_and_stop)
    robot.clear()
    return states


def listen(
    robot: Robot, duration_s: float, after: Callable[[], None] = lambda: None
) -> list[State]:
    """Every tick from now until `duration_s` after the call of `after` has returned."""
    stream = robot.states()
    states = [next(stream)]
    after()
    until_s = robot.now() + duration_s
    while states[-1].time_s < until_s:
        states.append(next(stream))
    return states


def _counted(states: list[State], config: Config) -> InputCounts:
    first, second = (
        sum(
            count_step(new.counts[index], old.counts[index], config.counter_modulus, LARGEST)
            for old, new in pairwise(states)
        )
        for index in (0, 1)
    )
    return first, second
