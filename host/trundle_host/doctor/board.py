"""What can be learnt with the wheels still."""

import math

from trundle.config import Config
from trundle_host.client import Robot
from trundle_host.doctor.findings import Findings
from trundle_host.model import reckoning

_LISTEN_S = 2.0  # for a RoboClaw's speed loops to be read, and then reported
_MOST_MISSES = 0.05


def metres_per_count(config: Config) -> float:
    """Of the smaller wheel, which has to turn faster."""
    return float(abs(reckoning.metres_per_count(config)).min())


def examine_board(robot: Robot, config: Config, findings: Findings) -> bool:
    """Returns whether the motors can be tried."""
    until_s = robot.now() + _LISTEN_S
    heard = []
    for state in robot.states():
        heard.append(state.motor_heard)
        if state.time_s >= until_s:
            break
    health = robot.health

    if health.reset_cause == "watchdog":
        findings.note("the last reset was by the watchdog")
    if state.faults:
        findings.note(f"latched faults: {', '.join(state.faults)}")
    for name in state.stop_inputs:
        findings.problem(f"the {name} stop input is open; close its switch, or wire it to ground")
    if not state.stop_inputs:
        findings.fine("both stop inputs are closed")

    if not any(heard):
        findings.problem(
            "the motor controller does not answer; check its power, the common ground, "
            "that TX and RX cross, and motor.driver, motor.baud and motor.address"
        )
        return False
    misses = heard.count(False) / len(heard)
    if misses > _MOST_MISSES:
        findings.problem(f"the motor controller misses {misses:.0%} of ticks; check its wires")
    else:
        battery = f", with {health.battery_v:.1f} V of battery" if health.battery_v else ""
        findings.fine(f"the motor controller answers{battery}")
    if health.motor_errors:
        findings.problem(f"the motor controller reports the error bits {health.motor_errors:#06x}")
    if health.motor_warnings:
        findings.note(f"the motor controller reports the warning bits {health.motor_warnings:#06x}")
    return _examine_speed_loop(health.top_counts_s, config, findings) and not state.stop_inputs


def _examine_speed_loop(top_counts_s: int | None, config: Config, findings: Findings) -> bool:
    if top_counts_s is None:
        return True  # this controller does not say
    if top_counts_s == 0:
        findings.problem(
            "the controller's speed loop is not set up, so it ignores speeds; "
            "tune the velocity PID and QPPS of both motors"
        )
        return False
    top_m_s = top_counts_s * metres_per_count(config)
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
