"""What `trundle drive` does while its robot stands and waits for a resume."""

import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress

from trundle_host.cli.keyboard import keyboard
from trundle_host.client import Robot, State, TrundleError
from trundle_host.client.backend import LocalBackend
from trundle_host.client.remote.address import Address
from trundle_host.common.closing import Closing


class ResumePrompt(Closing):
    """It says why the robot stands, and lets Enter or `trundle resume` end that."""

    def __init__(self, robot: Robot, say: Callable[[str], None], use_keys: bool) -> None:
        self._robot = robot
        self._say = say
        self._use_keys = use_keys and sys.stdin is not None and sys.stdin.isatty()
        self._keys: Callable[[], str | None] | None = None
        self._address: str | None = None
        self._shown: tuple[str, int] | None = None  # the cause, and the count of stops
        self._stack = ExitStack()

    def look(self) -> None:
        """Call it several times a second."""
        state = self._robot.state
        cause = _cause(state)
        typed = self._keys() if self._keys else None
        if cause is None:
            if self._shown:
                self._say("Resumed.")
            self._shown = None
        elif self._shown != (cause, state.stops):
            self._shown = cause, state.stops
            self._say(f"{cause} {self._offer()}")
        elif typed and set(typed) & set("\r\n"):
            try:
                self._robot.resume(state.stops)
            except TrundleError as error:
                self._say(str(error))

    def close(self) -> None:
        self._stack.close()

    def _offer(self) -> str:
        if self._use_keys and self._keys is None:
            self._keys = self._stack.enter_context(keyboard())
        if self._address is None:
            with suppress(TrundleError, OSError):
                self._address = self._listen()
        ways = ["press Enter"] if self._use_keys else []
        if self._address:
            ways.append(f"run `trundle resume --on {self._address}`")
        return f"To go on, {' or '.join(ways)}." if ways else "Ctrl-C ends the drive."

    def _listen(self) -> str:
        """Returns where `trundle resume` can reach the robot.

        If this process has the port, it serves it.
        """
        robot = self._robot
        if not isinstance(robot.backend, LocalBackend):
            return robot.where
        from trundle_host.service.server import Server

        address = Address.named(robot.where)
        self._stack.enter_context(Server(robot.backend.owner, address))
        return robot.where if robot.runtime.real_robot else str(address)


def _cause(state: State) -> str | None:
    if state.faults:
        return None
    if "protective_stop" in state.held:
        return "A protective stop holds the robot."
    if state.held:
        return "The robot is paused."
    if state.holding:
        return f"The robot holds at {state.last_node}."
    return "The robot is paused." if state.activity == "paused" else None
