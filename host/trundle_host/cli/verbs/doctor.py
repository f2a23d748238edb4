"""`trundle doctor`."""

from contextlib import suppress
from typing import Annotated

from typer import Option

from trundle.codes import UNSET
from trundle_host.cli import options, terminal
from trundle_host.client import LinkError, Robot, connect
from trundle_host.doctor.board import examine_board
from trundle_host.doctor.controller import HOLDS_ITS_WHEELS, examine_after_driving, examine_feedback
from trundle_host.doctor.findings import Findings
from trundle_host.doctor.gyro import examine_gyro
from trundle_host.doctor.people import SimulatedHand, User, ask
from trundle_host.doctor.probe import NUDGE_M_S, NUDGE_S
from trundle_host.doctor.wheels import Wheels

_IN_USE = ("driving", "turning", "paused", "jogging", "cancelling", "docking", "undocking")


@options.grouped
def run(
    on: options.BoardPort,
    setup: options.SettingsOptions,
    by_eye: Annotated[
        bool,
        Option("--by-eye", help="For wheels that a hand cannot turn: say which each motor turns."),
    ] = False,
) -> int:
    """Check a newly wired robot, and print the lines of robot.toml that fix it.

    It reads the board, has you turn each wheel (and the whole robot, for a gyro), and asks before
    it moves one. A board is judged by the settings that it was flashed with; `--robot` and `--set`
    describe a simulated robot.
    """
    findings = Findings()
    with connect(on, setup.settings(), take_over=False) as connected:
        if connected.runtime.real_robot and setup.changes_settings:
            terminal.warn("--robot and --set are not used: the board has its flashed settings.")
        try:
            finished = examine(connected, findings, by_eye)
        except EOFError:
            terminal.say()
            findings.note("nobody answers, so the rest was not tried")
            finished = False
    if findings.corrections or findings.gyro_sign:
        where = "under [robot] in" if findings.corrections else "in"
        terminal.say(f"Put these {where} robot.toml, and run `trundle flash` again:")
        for key, value in findings.corrections.items():
            terminal.say(f"{key} = {value}", style="bold")
        if findings.gyro_sign:
            terminal.say("[gyro]", style="bold")
            terminal.say(f"sign = {findings.gyro_sign}", style="bold")
    elif not findings.problems:
        terminal.say("All is well." if finished else "Nothing is wrong, as far as it was tried.")
    return 1 if findings.problems else 0


def examine(robot: Robot, findings: Findings, by_eye: bool) -> bool:
    """Returns whether everything was tried."""
    health, config = robot.health, robot.default_config  # an earlier run may have left others
    ulab = "with" if health.has_ulab else "without"
    findings.fine(
        f"Trundle runs on {robot.where}: board {health.board}, core revision "
        f"{health.core_revision}, {ulab} ulab, last reset by {health.reset_cause}"
        + (f", motor driver {health.motor_driver}" if health.motor_driver else "")
    )
    if health.trouble or config is None:
        findings.problem(f"the robot stands still, as {health.trouble}; run `trundle flash`")
        return False
    can_move = examine_board(robot, config, findings)
    before = robot.state
    if health.program_running or before.activity in _IN_USE:
        findings.note("the robot is in use, so its wheels were not tried")
        return False
    if before.faults:
        ask("Going on loses the history of the fault, which `trundle dump` can fetch. Press Enter.")

    person = User()
    if controller := robot.runtime.controller:
        body = controller.robot
        person = SimulatedHand(robot, body.left, body.right, config.counts_per_1000_revs / 1000)
    elif not by_eye and health.motor_driver in HOLDS_ITS_WHEELS:
        findings.note("this drive holds its wheels against a hand, so you will say which turns")
        by_eye = True
    wheels = Wheels(robot, config, person, findings)
    try:
        if config.gyro_driver:
            examine_gyro(robot, config, person.turn_robot, findings)
        known = by_eye or (wheels.try_encoders() and examine_feedback(robot, findings))
        if not (known and can_move and _may_move(bool(config.wheel_loop))):
            findings.note("the motors were not tried")
            return False
        wheels.try_motors()
        examine_after_driving(robot, findings)
        if config.wheel_loop and config.kv_left_ppm == UNSET:
            findings.note("once the wiring is right, measure the motors with `trundle tune`")
        return True
    finally:
        # However it ends, the board gets its own settings back, and the pose that it knew.
        with suppress(LinkError):
            robot.wait_for_rest()
            robot.begin(config, before.pose if health.pose_known else None)


def _may_move(bare_motors: bool) -> bool:
    how = (
        "for up to 3 s at a low duty" if bare_motors else f"for {NUDGE_S:g} s at {NUDGE_M_S:g} m/s"
    )
    question = (
        f"Next, faults are cleared and each wheel TURNS {how}. "
        "Are the wheels off the ground, and hands clear? [y/N]"
    )
    return ask(question) in ("y", "yes")
