"""What each fault and warning means, and what to do about it. docs/safety.md has the triggers."""

from typing import NamedTuple


class Advice(NamedTuple):
    meaning: str
    next_step: str
    spoils_pose: bool = False  # after it, the robot's estimate of its pose cannot be trusted

    @property
    def text(self) -> str:
        return f"{self.meaning}; {self.next_step}"


_CHECK_THE_WAY = "see that the way back to the path is free, then clear and resume"

FAULT_ADVICE = {
    "host_silent": Advice(
        "the host in command sent nothing for safety.host_timeout_s",
        "check the cable, and whether the host's program hung or ended; reconnect and clear",
    ),
    "emergency_stop": Advice(
        "the emergency input opened, or the host commanded the stop",
        "find out who stopped it and why; close the input, then clear",
    ),
    "motor_silent": Advice(
        "the motor controller gave no valid reply for safety.motor_timeout_s",
        "check its power, its wires and motor.baud",
    ),
    "encoder_frozen": Advice(
        "a wheel counted far less than it was told to turn",
        "free the wheel or fix its encoder, then set the pose",
        spoils_pose=True,
    ),
    "encoder_reversed": Advice(
        "a wheel counted against its command",
        "run `trundle doctor`, which names the sign to change",
        spoils_pose=True,
    ),
    "encoder_jump": Advice(
        "a count changed faster than any wheel turns",
        "check robot.counter_modulus, and whether the motor controller restarted",
        spoils_pose=True,
    ),
    "uncommanded_motion": Advice(
        "a wheel turned far more than it was told to",
        "find what pushed the robot, such as a person or a slope",
    ),
    "path_error": Advice(
        "the robot was further from its path than safety.max_path_error_m",
        f"look for a large fix or a wheel that lags just before it; {_CHECK_THE_WAY}",
    ),
    "clearance": Advice(
        "the robot was about to be further from its path than the edge's clearance allows",
        f"look for a large fix or a wheel that lags just before it; {_CHECK_THE_WAY}",
    ),
    "position_lost": Advice(
        "the robot drove safety.max_blind_m without a useful fix, or its σ passed "
        "safety.max_sigma_m",
        "check that the localiser runs, whether its fixes were refused, and what σ they state",
        spoils_pose=True,
    ),
    "fix_outliers": Advice(
        "several fixes in a row agreed with each other, but not with the robot's pose",
        "find out whether the robot or the localiser is wrong, then set the pose. A localiser that "
        "measures no heading must send its fixes without a heading",
        spoils_pose=True,
    ),
    "overrun": Advice(
        "a tick took longer than safety.overrun_s",
        "lower loop.rate_hz, or shorten your own code on the board",
    ),
    "route_blocked": Advice(
        "the route needs a turn on the spot where none is allowed, or begins further away than "
        "safety.max_approach_m",
        "send a route that fits, such as one that reverses out, or send extensions sooner",
    ),
    "goal_missed": Advice(
        "the robot came to rest outside the tolerance of its goal or its dock",
        "run `trundle calibrate`, or raise goal.tolerance_m or goal.retries",
    ),
    "marker_not_seen": Advice(
        "no usable sighting of the dock's marker came within dock.timeout_s",
        "check that the sensor sends sightings, that their stamps are right, and that the marker "
        "is in view from where docking starts",
    ),
    "marker_lost": Advice(
        "the sightings of the dock's marker stopped for dock.timeout_s",
        "look for what hides it. If the sensor cannot see it from close by, set dock.blind_m",
    ),
    "marker_jumped": Advice(
        "the sightings kept disagreeing with where the dock's marker had been",
        "find out whether the marker moved, the sensor saw another, or the wheels slipped; check "
        "the dock.mount settings",
    ),
    "no_progress": Advice(
        "the robot kept moving but got no further along its route",
        "look at the log's poses there, and check the robot's sizes with `trundle calibrate`",
    ),
    "slip": Advice(
        "the wheels turned, but the fixes or the gyro say that the robot did not move with them",
        "look for an obstacle or a slippery floor there, then set the pose",
        spoils_pose=True,
    ),
}

WARNING_ADVICE = {
    "drift_per_metre": Advice(
        "odometry drifts by more than fixes.drift_m_per_m", "run `trundle calibrate`"
    ),
    "drift_per_turn": Advice(
        "odometry drifts by more than fixes.drift_deg_per_turn", "run `trundle calibrate`"
    ),
    "gyro_silent": Advice(
        "the gyro sent nothing, so the heading came from the wheels", "check its power and wires"
    ),
    "gyro_saturated": Advice(
        "the robot turned faster than the gyro can measure",
        "lower limits.turn_rad_s, or look for a knock",
    ),
    "gyro_reversed": Advice("the gyro turned against the wheels", "change gyro.sign"),
    "motor_lag": Advice(
        "the wheels answered later than robot.motor_lag_s says, so the measured lag was used",
        "run `trundle calibrate` with the usual load",
    ),
    "wheel_slip": Advice(
        "the wheels disagreed with the gyro", "look at the floor there, or lower the accelerations"
    ),
}

_UNKNOWN = Advice("this version of Trundle does not know it", "upgrade Trundle on this computer")


def advice_for(name: str) -> Advice:
    """Look up the advice for a fault or a warning."""
    return FAULT_ADVICE.get(name) or WARNING_ADVICE.get(name) or _UNKNOWN


def detail_of(name: str, word: int) -> str:
    """Put into words the number that comes with a fault. It is empty for a fault without one."""
    if name.startswith("encoder_") or name == "uncommanded_motion":
        return {1: "the left wheel", 2: "the right wheel"}.get(word, "")
    if name in ("host_silent", "motor_silent", "overrun", "marker_not_seen", "marker_lost"):
        return f"{word / 1e3:.0f} ms"
    if name in ("path_error", "clearance", "position_lost", "goal_missed", "slip"):
        return f"{word / 1e3:.0f} mm"
    if name == "emergency_stop":
        return "by command" if word else "by the input"
    if name == "marker_jumped" and word:
        return f"{word} sightings"
    return f"{word} fixes" if name == "fix_outliers" else ""
