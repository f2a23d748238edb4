"""Actions as Python functions. A function's signature is the action's list of parameters."""

import inspect
import runpy
import sys
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict, ValidationError, create_model

from trundle_host.bridges.vda5050.errors import BadOrder
from trundle_host.bridges.vda5050.messages import Action, first_cause
from trundle_host.client import Robot, TrundleError
from trundle_host.common.file_uses import note_input
from trundle_host.common.json_type import Json

Scope = Literal["instant", "node", "edge"]

_NAP_S = 0.02
_OF_A_STATION = ("stationType", "stationName")
_OF_A_LOAD = (*_OF_A_STATION, "lhd", "loadType", "loadId", "height", "depth", "side")
# A master may always send these, so a function need not name those that it has no use for.
_STANDARD_PARAMETERS = {"pick": _OF_A_LOAD, "drop": _OF_A_LOAD, "finePositioning": _OF_A_STATION}


class Cancelled(Exception):
    """Raised in an action whose order was cancelled, or whose edge has ended."""


@dataclass
class Equipment:
    """What Trundle cannot know by itself. Actions set it, and the state reports it."""

    loads: list[Json] | None = None  # as the standard's `loads`; None if nobody can tell
    charging: bool = False
    battery_percent: float | None = None


class ActionContext:
    """The first argument of an action.

    robot       the client. A SOFT or HARD action may drive it, unless it is between two nodes
    equipment   `loads`, `charging` and `battery_percent`, shared by all actions
    cancelled   an Event: the order was cancelled, or the action's edge has ended
    paused      True while the order is paused or the robot is stopped
    """

    def __init__(self, robot: Robot, equipment: Equipment, cancelled: threading.Event) -> None:
        self.robot = robot
        self.equipment = equipment
        self.cancelled = cancelled
        self.paused = False

    def sleep(self, seconds: float) -> None:
        """Wait for `seconds`, not counting pauses. Raises Cancelled when it is time to end."""
        while seconds > 0 or self.paused:
            since_s = time.monotonic()
            if self.cancelled.wait(_NAP_S):
                break
            if not self.paused:
                seconds -= time.monotonic() - since_s
        if self.cancelled.is_set():
            raise Cancelled


class ActionType:
    """A function that a master may call by its name."""

    def __init__(self, function: Callable[..., object], name: str, scopes: Sequence[Scope]) -> None:
        self.function = function
        self.name = name
        self.scopes = scopes
        self.description = (inspect.getdoc(function) or "").partition("\n")[0]
        parameters = list(inspect.signature(function, eval_str=True).parameters.values())
        if not parameters:
            raise TypeError(f"the action {name} needs a first argument, for its context")
        if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function):
            raise TypeError(f"the action {name} must be a plain function, without async or yield")
        del parameters[0]
        fields: dict[str, Any] = {
            each.name: (
                Any if each.annotation is each.empty else each.annotation,
                ... if each.default is each.empty else each.default,
            )
            for each in parameters
            if each.kind != each.VAR_KEYWORD
        }
        takes_any = len(fields) < len(parameters)
        config = ConfigDict(
            extra="allow" if takes_any else "forbid",
            allow_inf_nan=False,
            coerce_numbers_to_str=True,
        )
        self._unused = set() if takes_any else {*_STANDARD_PARAMETERS.get(name, ())} - {*fields}
        self.parameters = create_model(name, __config__=config, **fields)

    def arguments(self, action: Action) -> Json:
        given = {key: value for key, value in action.parameters.items() if key not in self._unused}
        try:
            return dict(self.parameters.model_validate(given))
        except ValidationError as error:
            cause = f"{self.name}: the parameter {first_cause(error)}"
            raise BadOrder(cause, "INVALID_ORDER_ACTION", actionId=action.action_id) from None


def action(
    name: str | None = None, *, scopes: Sequence[Scope] = ("instant", "node", "edge")
) -> Callable[[Callable[..., object]], ActionType]:
    """Mark a function as an action: `@action()`. It runs in a thread of its own.

    name     its actionType, if that is not the function's name
    scopes   where a master may use it

    What the function returns becomes the resultDescription. If it raises, the action has failed.
    """
    if callable(name):
        raise TypeError("write @action() with its brackets")
    if not scopes or set(scopes) - {"instant", "node", "edge"}:
        raise ValueError('scopes is a list of "instant", "node" and "edge"')
    return lambda function: ActionType(function, name or function.__name__, scopes)


def load_actions(path: Path) -> list[ActionType]:
    """Run a Python file, and return the actions that it defines or imports."""
    if not path.is_file():
        raise TrundleError(f"{path}: no such file")
    note_input(path)
    sys.path.append(str(path.parent.resolve()))  # so that it can import its neighbours
    try:
        names = runpy.run_path(str(path))
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f"line {frame.lineno}: " for frame in frames if frame.filename == str(path)]
        raise TrundleError(f"{path}: {''.join(lines[-1:])}{describe(error)}") from None
    if actions := [each for each in names.values() if isinstance(each, ActionType)]:
        return actions
    raise TrundleError(f"{path}: no function in it is marked with @action()")


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")
