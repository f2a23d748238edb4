"""What the motor controller says of itself, and what its driver has found wrong with it."""

import math
from collections.abc import Sequence

from trundle.config import Config
from trundle.drivers import base
from trundle_host.client import Health, Robot
from trundle_host.doctor.findings import Findings
from trundle_host.model.reckoning import metres_per_count

# These drives hold their wheels against a hand, even when they are told to stand.
HOLDS_ITS_WHEELS = ("zlac8015d", "hoverboard")

_MOST_MISSES = 0.05
_LEAST_BATTERY_V = 3.0
_HOVERBOARD_FRAME_US = 10_200
_REPORTED_S = 2.0  # This is enough for a driver to ask again, and for the board's next status.

_WIRES = {
    None: "that TX and RX cross, and motor.driver, motor.baud and motor.address",
    "zlac8015d": "that A goes to A and B to B, that the RS-485 transceiver changes direction by "
    "itself, and motor.baud and motor.address",
    "hoverboard": "that TX and RX cross, motor.baud, and that its firmware was built with "
    "CONTROL_SERIAL and FEEDBACK_SERIAL for this cable",
}

_SETUP_PROBLEMS = {
    ("roboclaw", base.SETUP_REFUSED): "the RoboClaw answers, but does not take the command that "
    "makes it stop by itself; update its firmware in Motion Studio, or raise motor.baud",
    ("roboclaw", base.SETUP_FACTORY_GAINS): "a speed loop of the RoboClaw has the factory's gains "
    "(P 1, I 0.5, D 0.25, QPPS 44000); tune both in Motion Studio",
    ("zlac8015d", base.SETUP_REFUSED): "the drive answers, but refuses its stop-on-silence, its "
    "speed mode, its ramps or being enabled; is it a ZLAC8015D?",
    ("zlac8015d", base.SETUP_STOPPED): "the drive's own emergency stop input is active",
    ("hoverboard", base.SETUP_NO_ECHO): "the mainboard talks, but does not repeat our commands; "
    "check the wire from motor TX, and CONTROL_SERIAL in its firmware",
}

_ZLAC_ERRORS = (
    *("over-voltage", "under-voltage", "over-current", "overload", "current out of tolerance"),
    *("encoder out of tolerance", "speed out of tolerance", "reference voltage", "EEPROM"),
    *("Hall sensor", "motor too hot"),
)


def finer_count_m(config: Config) -> float:
    """The travel of one count on the smaller wheel, which has to turn faster."""
    return float(abs(metres_per_count(config)).min())


def examine_controller(
    health: Health, heard: Sequence[bool], period_us: int, config: Config, findings: Findings
) -> bool:
    """Returns whether the motors can be tried. `heard` has a flag for each tick of `period_us`."""
    driver = health.motor_driver
    if driver == "pwm":
        return _examine_battery(health.battery_v, findings)
    if not examine_setup(health, findings):
        return False
    if not any(heard):
        findings.problem(
            "the motor controller does not answer; check its power, the common ground, "
            + _WIRES.get(driver, _WIRES[None])
        )
        return False
    due = min(period_us / _HOVERBOARD_FRAME_US, 1) if driver == "hoverboard" else 1
    misses = 1 - sum(heard) / (due * len(heard))
    if misses > _MOST_MISSES:
        findings.problem(f"the motor controller misses {misses:.0%} of ticks; check its wires")
    else:
        battery = f", with {health.battery_v:.1f} V of battery" if health.battery_v else ""
        findings.fine(f"the motor controller answers{battery}")
    if errors := health.motor_errors:
        names = [name for bit, name in enumerate(_ZLAC_ERRORS) if errors >> bit & 1]
        named = f" ({', '.join(names)})" if names and driver == "zlac8015d" else ""
        findings.problem(f"the motor controller reports the error bits {errors:#06x}{named}")
    if health.motor_warnings:
        findings.note(f"the motor controller reports the warning bits {health.motor_warnings:#06x}")
    if driver == "hoverboard" and health.motor_setup & base.SETUP_NO_COUNTS:
        findings.note(
            "the mainboard sends no counts; unless encoders are on the board's pins, "
            "it needs hoverboard-robotics' fork of the firmware"
        )
    return _examine_speed_loop(health.top_counts_s, config, findings)


def examine_setup(health: Health, findings: Findings) -> bool:
    """Returns whether the driver has found nothing wrong."""
    problems = [
        text
        for (driver, bit), text in _SETUP_PROBLEMS.items()
        if driver == health.motor_driver and health.motor_setup & bit
    ]
    for text in problems:
        findings.problem(text)
    return not problems


def examine_feedback(robot: Robot, findings: Findings) -> bool:
    """Call it once both wheels have been turned by hand.

    Returns whether the motors are safe to try.
    """

    def lacks_counts() -> bool:
        health = robot.health
        return health.motor_driver == "roboclaw" and bool(health.motor_setup & base.SETUP_NO_COUNTS)

    if lacks_counts():
        robot.sleep(_REPORTED_S)
    if not lacks_counts():
        return True
    findings.problem(
        "the RoboClaw did not count both wheels, and would run them at full power; "
        "wire the encoders to its EN1 and EN2 too"
    )
    return False


def examine_after_driving(robot: Robot, findings: Findings) -> None:
    """A hoverboard shows whether it hears us only once it has been sent a speed."""
    if robot.health.motor_driver == "hoverboard":
        robot.sleep(_REPORTED_S)
        examine_setup(robot.health, findings)


def _examine_battery(battery_v: float | None, findings: Findings) -> bool:
    """An H-bridge says nothing of itself, but its board may measure the battery."""
    if battery_v is None:
        return True
    if battery_v < _LEAST_BATTERY_V:
        findings.problem(f"the battery gives {battery_v:.1f} V; switch it on, or charge it")
        return False
    findings.fine(f"the battery gives {battery_v:.1f} V")
    return True


def _examine_speed_loop(top_counts_s: int | None, config: Config, findings: Findings) -> bool:
    if top_counts_s is None:
        return True  # this controller does not say
    if top_counts_s == 0:
        findings.problem(
            "the controller's speed loop is not set up, so it ignores speeds; "
            "tune the velocity PID and QPPS of both motors"
        )
        return False
    top_m_s = top_counts_s * finer_count_m(config)
    asked_m_s = config.wheel_speed_um_s / 1e6
    if top_m_s < asked_m_s:
        findings.problem(
            f"the controller's top speed (QPPS {top_counts_s}) is below the limits' "
            f"{asked_m_s:g} m/s; under [limits] set "
            f"wheel_speed_m_s = {math.floor(top_m_s * 1000) / 1000:g}"
        )
    else:
        findings.fine(f"the controller's speed loop is set up, to {top_m_s:.2f} m/s")
    return True
