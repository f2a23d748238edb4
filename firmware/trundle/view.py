"""A compiled object, as Python sees it. A board imports this when a program first looks at one."""

from trundle.abi import FIRST_CLASS, HIDDEN, INT, OBJECT, PEEK, POKE
from trundle.bridge import keep_alive
from trundle.compat import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Any

    from trundle.bridge import Bridge

_WHOLE = (int, bool)


class View:
    """Its methods run as bytecode, on the same memory."""

    _bridge: "Bridge"
    _address: int
    _number: int
    _attributes: "dict[str, int]"  # For each name used so far: its place × 256 + its code.
    _layout: "tuple[str, bytes] | None"  # All the names and their codes, once one has been used.
    _views: "dict[str, View | None]"

    def __init__(self, bridge: "Bridge", number: int, address: int) -> None:
        keep_alive(self, lambda: address)
        names = "_bridge", "_number", "_attributes", "_views", "_layout"
        values: tuple[object, ...] = bridge, number, {}, {}, None
        for index, value in enumerate(values):
            object.__setattr__(self, names[index], value)

    def __getattr__(self, name: str) -> "Any":
        # Kept small: MicroPython takes a frame of over 11 words from the heap, in about 1 ms.
        found = self._find(name)
        if found < 0:
            return self._of_class(name)
        if found & 0xFF == HIDDEN:
            raise AttributeError(name + " is hidden in compiled code")
        if found & 0xFF < FIRST_CLASS:
            return self._peek(found)
        return self._view(name, self._peek(found), found & 0xFF)

    def _peek(self, found: int) -> "Any":
        return self._bridge.enter(PEEK, self._address, found >> 8, found & 0xFF)

    def _view(self, name: str, address: int, code: int) -> "View | None":
        view = self._views.get(name)
        if view is None or view._address != address:
            view = self._views[name] = self._bridge.view(address, code - FIRST_CLASS)
        return view

    def __setattr__(self, name: str, value: object) -> None:
        found = self._find(name)
        if found & 0xFF == OBJECT:
            self._poke(found >> 8, OBJECT, value)
        elif found & 0xFF == INT and _is_small(value):
            self._poke(found >> 8, INT, value + 0)  # type: ignore[operator]  # a bool becomes an int
        else:
            raise TypeError("compiled code cannot take this value for " + name)

    def _poke(self, place: int, code: int, value: object) -> None:
        self._bridge.enter(POKE, self._address, place, code, value)

    def __bool__(self) -> bool:
        return True

    def __len__(self) -> int:
        size: int = self._of_class("__len__")()
        return size

    def __iter__(self) -> "Any":
        return self._of_class("__iter__")()

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """For CPython's `super`."""
        found: type = self._class()
        return found

    def _find(self, name: str) -> int:
        """As `_attributes` has it, or -1 where the compiled object has no such attribute."""
        if name not in self._attributes:
            self._attributes[name] = self._look_up(name)
        return self._attributes[name]

    def _look_up(self, name: str) -> int:
        layout = self._layout
        if layout is None:
            _, _, names, codes = self._bridge.layout(self._number)
            layout = " " + names + " ", bytes(codes)
            object.__setattr__(self, "_layout", layout)
        at = layout[0].find(" " + name + " ")
        place = layout[0][:at].count(" ")
        return -1 if at < 0 else place << 8 | layout[1][place]

    def _class(self) -> "Any":
        module, name, _, _ = self._bridge.layout(self._number)
        return self._bridge.imported(module, name)

    def _of_class(self, name: str) -> "Any":
        member = getattr(self._class(), name)
        if not callable(member):
            return member
        call = self._bridge.call_between_ticks
        object.__setattr__(self, name, lambda *given, **named: call(member, self, *given, **named))
        return getattr(self, name)


def _is_small(value: object) -> bool:
    """Whether it is a small int or a bool. On MicroPython, bool is no subclass of int."""
    return isinstance(value, _WHOLE) and -0x3FFF_FFFF - 1 <= value <= 0x3FFF_FFFF
