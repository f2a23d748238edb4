"""Keeps a board's whole route, with its ids, for the next process that opens the same port.

The board holds only the next few nodes, and no ids. The file is in this user's folder for running
programs, and counts only until the board is reset. Its first line is a checksum and the route. Each
later line is the slot of a node that the robot has passed since, so that progress is cheap to keep.
"""

from binascii import crc32
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from trundle_host.common import feedback
from trundle_host.errors import cause_of
from trundle_host.model.given_route import GivenRoute
from trundle_host.model.route import Node, Point
from trundle_host.model.route_state import Leg, Passing, RouteState


class _Saved(BaseModel, ser_json_inf_nan="constants", defer_build=True):
    version: Literal[1] = 1
    boot_id: int
    # The rest are attributes of a `RouteState`.
    origin_m: Point
    given: GivenRoute | None
    nodes: dict[int, Node]
    legs: dict[int, Leg]
    end: int
    sent: int
    passed: int
    last_passing: Passing
    waited_s: float | None
    holding: bool
    left_at: Point
    off_course: bool
    arrived: bool


_ATTRIBUTES = _Saved.model_fields.keys() - {"version", "boot_id"}


class RouteFile:
    def __init__(self, path: Path | None) -> None:
        """With no path it keeps nothing, as for a simulation that ends with its process."""
        self._path = path

    def encode(self, route: RouteState, boot_id: int) -> str | None:
        if self._path is None:
            return None
        values = {name: getattr(route, name) for name in _ATTRIBUTES}
        saved = _Saved.model_construct(boot_id=boot_id, **values)
        text = saved.model_dump_json(warnings=False, fallback=float)
        return f"{crc32(text.encode())} {text}"

    def write(self, text: str) -> None:
        assert self._path is not None
        partial = self._path.with_suffix(".partial")
        try:
            partial.write_text(f"{text}\n", "utf-8")
            partial.replace(self._path)
        except OSError as error:
            with suppress(OSError):
                self._path.unlink()  # It is out of date.
            feedback.warn(f"{self._path}: {cause_of(error)}; a restart would lose the route's ids")

    def note_passed(self, slot: int) -> None:
        if self._path:
            with suppress(OSError), self._path.open("a", encoding="utf-8") as file:
                file.write(f"{slot}\n")

    def read(self, boot_id: int) -> RouteState | None:
        """None unless it is whole, and was written since the board's last reset."""
        if self._path is None:
            return None
        try:
            first, *slots = self._path.read_bytes().splitlines()
            checksum, _, text = first.partition(b" ")
            saved = _Saved.model_validate_json(text)
            is_whole = int(checksum) == crc32(text)
            passed = max(map(int, slots), default=saved.passed)
        except (OSError, ValueError):
            return None
        if not is_whole or saved.boot_id != boot_id or passed > saved.end:
            return None
        route = RouteState(saved.origin_m)
        vars(route).update({name: getattr(saved, name) for name in _ATTRIBUTES})
        if passed > route.passed:
            route.pass_slot(passed)
            end = route.leg(passed).end
            route.left_at = end.real, end.imag
            # None of that node's work is known to be done.
            route.waited_s = 0.0
            route.holding = passed in route.nodes and route.nodes[passed].hold
        return route
