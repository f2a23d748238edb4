"""What can be learnt with the wheels still."""

from trundle.config import Config
from trundle_host.client import Robot
from trundle_host.doctor.controller import examine_controller
from trundle_host.doctor.findings import Findings
from trundle_host.doctor.probe import listen
from trundle_host.owner.events import WRONG_REGISTERS

_LISTEN_S = 2.0  # for a RoboClaw's speed loops to be read, and then reported


def examine_board(robot: Robot, config: Config, findings: Findings) -> bool:
    """Returns whether the motors can be tried."""
    states = listen(robot, _LISTEN_S)
    state, heard = states[-1], [each.motor_heard for each in states]
    health = robot.health

    if health.reset_cause == "watchdog":
        findings.note("the last reset was by the watchdog")
    if health.timing == "wrong_registers":
        findings.note(WRONG_REGISTERS)
    if state.faults:
        findings.note(f"latched faults: {', '.join(state.faults)}")
    for name in state.stop_inputs:
        findings.problem(f"the {name} stop input is open; close its switch, or wire it to ground")
    if not state.stop_inputs:
        findings.fine("both stop inputs are closed")

    period_us = (robot.config or config).period_us
    return examine_controller(health, heard, period_us, config, findings) and not state.stop_inputs
