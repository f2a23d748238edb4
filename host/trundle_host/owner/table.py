"""The one table of commands, which serves a program in this process and every client of a service.

To add a command, give one of the `GROUPS` a public method, and `Robot` a method that documents it.
The service then offers it by that name, and checks its parameters against its annotations.
"""

import inspect
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

from trundle_host.owner.caller import Caller
from trundle_host.owner.commands import RobotCommands
from trundle_host.owner.dock_commands import DockCommands
from trundle_host.owner.route_commands import RouteCommands

P = ParamSpec("P")
T = TypeVar("T")
Command = Callable[Concatenate[Any, P], T]

GROUPS = (RouteCommands, DockCommands, RobotCommands)
COMMANDS: dict[str, Callable[..., Any]] = {
    name: method
    for group in GROUPS
    for name, method in inspect.getmembers(group, inspect.isfunction)
    if not name.startswith("_")
}

# No other call can keep these waiting, and a client sends them again after a reconnection.
STOPS = (RobotCommands.pause, RobotCommands.protective_stop, RobotCommands.emergency_stop)
# These return without an answer from the board, so the service needs no thread for them.
IMMEDIATE = (
    RobotCommands.fix,
    DockCommands.sight,
    RobotCommands.pause_for_log,
    RobotCommands.remember,
)


class CommandTable:
    """The commands as one caller runs them."""

    def __init__(self, caller: Caller) -> None:
        self.caller = caller
        self._groups = [group(caller) for group in GROUPS]

    def call(self, command: Command[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        (group,) = (each for each in self._groups if hasattr(each, command.__name__))
        return command(group, *args, **kwargs)
