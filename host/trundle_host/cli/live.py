"""What the verbs that talk to a running robot share."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from trundle_host.cli.options import RobotOptions, is_simulated
from trundle_host.cli.signals import as_interrupts
from trundle_host.client import Refused, Robot, State, connect
from trundle_host.client.backend import LocalBackend
from trundle_host.client.connect import begin
from trundle_host.errors import TrundleError
from trundle_host.model.route import ORIGIN
from trundle_host.runtimes import Runtime, open_runtime
from trundle_host.runtimes.paced import Paced
from trundle_host.settings import Settings

if TYPE_CHECKING:
    from trundle_host.model.floor import Floor


@contextmanager
def attach(setup: RobotOptions) -> Iterator[tuple[Robot, Settings]]:
    """A robot as it stands, and the settings to drive it with: its own, unless a file is given."""
    on = require_on(setup)
    settings = setup.settings_for(on)
    with ExitStack() as stack:
        stack.enter_context(termination_as_interrupt())
        where: str | Runtime = on
        if is_simulated(on):
            where = stack.enter_context(open_runtime(on, settings, setup.pose or ORIGIN))
            if on.lower() != "pico-emu":  # which is slower than life already
                where = Paced(where)
        robot = stack.enter_context(connect(where, take_over=False))
        yield robot, settings or setup.settings(base=robot.default_config)


@contextmanager
def share(
    setup: RobotOptions, log: Path | None, floor: "Floor | None" = None
) -> Iterator[tuple[Robot, Settings]]:
    """A robot for a bridge, which commands it only while it has something to drive.

    Other clients may be using a service, so only settings or a log make it take that over.
    """
    with attach(setup) as (robot, settings):
        if log or setup.changes_settings or isinstance(robot.backend, LocalBackend):
            start = setup.pose or (ORIGIN if robot.runtime.controller else None)
            begin(robot, settings, start, (), log, floor=floor)
        else:
            settings = setup.settings(base=robot.config)
            robot.use_map(floor)
            with suppress(Refused):  # Another client is in command, so the route is its own.
                robot.cancel()  # A later resume must not set off on the route of a dead program.
            if setup.pose:
                robot.set_pose(setup.pose)
        yield robot, settings


def require_on(setup: RobotOptions) -> str:
    if setup.on is None:
        raise TrundleError("--on: name the board's serial port, or `unix` for a simulated robot")
    return setup.on


def require_no_faults(robot: Robot) -> None:
    """Call it before taking over, which would lose the board's history of the fault."""
    if faults := robot.state.faults:
        raise TrundleError(
            f"{robot.where}: a fault is latched ({', '.join(faults)}); `trundle dump` fetches "
            "what led to it, and `trundle clear` clears it"
        )


def state_line(state: State) -> str:
    x_m, y_m, heading_rad = state.pose
    doing = state.activity.replace("_", " ")
    if state.faults:
        doing = f"fault: {', '.join(state.faults)}"
    elif state.held and state.activity not in ("paused", "protective_stop"):
        doing += ", paused"
    return (
        f"x {x_m:8.3f} m  y {y_m:8.3f} m  {math.degrees(heading_rad):6.1f}°  "
        f"{state.v_m_s:5.2f} m/s  {state.w_rad_s:5.2f} rad/s  {doing}"
    )


def termination_as_interrupt() -> AbstractContextManager[object]:
    """Make a service manager's stop brake the robot and close the log, as Ctrl-C does.

    A shell starts a background job with SIGINT ignored, and a robot must not ignore it.
    """
    return as_interrupts("SIGINT", "SIGTERM", "SIGBREAK", even_if_ignored=True)
