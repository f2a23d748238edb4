"""The interpreter's side of compiled code: what that asks of it, and views of its objects.

docs/compiler.md describes both. This runs on a board, and on the host for `--on native`.
"""

from array import array

from trundle.compat import TYPE_CHECKING, const, micropython, unlock_heap

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    Layout = tuple[str, str, str, tuple[int, ...]]  # a module, a class, its attributes, their codes
    Site = tuple[str, int, int]  # a check's module, its line, and what it has found

# The first argument of `enter`.
ATTACH = const(0)
PEEK = const(1)
POKE = const(2)
FIRST_METHOD = const(3)  # the root's constructor; its methods follow
MOST_ARGUMENTS = const(8)

# What an attribute holds. An array's code is its typecode.
INT = const(0)
OBJECT = const(1)
NOTHING = const(2)
HIDDEN = const(3)
FIRST_CLASS = const(128)

# What a check has found.
BAD_INDEX = const(0)
IS_NONE = const(1)
ZERO_DIVISOR = const(2)
ASSERTION = const(3)
BAD_VALUE = const(4)
NO_INT = const(5)
OVERFLOW = const(6)
RAISED = const(7)

_WHOLE = (int, bool)

# The runtime calls these methods of the bridge by number.
RUNTIME_NAMES = ("fail", "imported", "truth", "heap_is_full", "allow_ctrl_c")


class Bridge:
    length = staticmethod(len)
    truth = staticmethod(bool)
    set_attribute = staticmethod(setattr)

    def __init__(
        self, enter: "Any", layout: "Callable[[int], Layout]", site: "Callable[[int], Site]"
    ) -> None:
        """`enter` is the code's only function. The others describe a class or a check by number."""
        self._site = site
        self.enter = enter
        self.layout = layout
        self.timed_loop: Any = None  # The root, while an interrupt makes its ticks.
        enter(ATTACH, self, bytearray, array)

    def root(self, methods: "Sequence[tuple[str, int]]") -> "Any":
        """A class that stands for the compiled root."""
        bridge = self
        enter = self.enter

        def construct(view: View, *arguments: object) -> None:
            View.__init__(view, bridge, 0, lambda: enter(FIRST_METHOD, 0, *arguments))

        def method(number: int, arguments: int) -> "Any":
            if arguments:
                return lambda view, *given: enter(number, view._address, *given)
            return lambda view: enter(number, view._address)  # a star would allocate

        members = {"__init__": construct}
        for index, (name, arguments) in enumerate(methods):
            members[name] = method(FIRST_METHOD + 1 + index, arguments)
        return type("Compiled", (View,), members)

    def fail(self, site: int) -> None:
        """Raises what the interpreter would have. The heap is left unlocked."""
        unlock_heap()
        module, line, error = self._site(site)
        kind, text = (
            (IndexError, "index out of range"),
            (AttributeError, "a value is None, or was never assigned"),
            (ZeroDivisionError, "division by zero"),
            (AssertionError, "an assertion does not hold"),
            (ValueError, "a value is out of range"),
            (TypeError, "interpreted code gave something other than a small int"),
            (OverflowError, "a result does not fit 32 bits"),
            (RuntimeError, "an exception was raised"),
        )[error]
        raise kind(f"{module.replace('.', '/')}.py, line {line}: {text}")

    def imported(self, module: str, name: str) -> object:
        depth = unlock_heap()
        try:
            found = __import__(module, None, None, ("",))
            for part in name.split("."):
                found = getattr(found, part)
            return found
        finally:
            for _ in range(depth):
                micropython.heap_lock()

    def call_between_ticks(self, function: "Any", *given: object, **named: object) -> object:
        """A tick must not change an object while one of its methods runs as bytecode."""
        loop = self.timed_loop
        if loop is None:
            return function(*given, **named)
        loop.hold()
        try:
            return function(*given, **named)
        finally:
            loop.release()

    def heap_is_full(self) -> None:
        raise MemoryError

    def allow_ctrl_c(self) -> None:
        """MicroPython raises a Ctrl-C that it has received at the next jump in bytecode."""
        if self:
            return

    def new_list(self) -> "list[object]":
        return []

    def item(self, sequence: "Any", index: int) -> object:
        return sequence[index]

    def set_item(self, sequence: "Any", index: int, value: object) -> None:
        sequence[index] = value

    def equal(self, a: object, b: object) -> bool:
        return a == b

    def view(self, address: int, number: int) -> "View | None":
        return View(self, number, lambda: address) if address else None

    def method(self, address: int, number: int) -> "Any":
        """Only for the length of the call that is given it, which keeps the instance alive."""
        return lambda *arguments: self.enter(number, address, *arguments)


class View:
    """A compiled object, as Python sees it. Its methods run as bytecode, on the same memory."""

    _bridge: Bridge
    _address: int
    _number: int
    _attributes: "dict[str, int]"  # Of those that have been used: the place × 256 + the code.
    _layout: "tuple[str, bytes] | None"  # All the names and their codes, once one has been used.
    _views: "dict[str, View | None]"

    def __init__(self, bridge: Bridge, number: int, locate: "Callable[[], int]") -> None:
        # The collector sees a pointer in an array, but not in an int. So the array is made first.
        pointer = array("q", (0,))
        address = locate()
        pointer[0] = 2 * address
        names = "_pointer", "_address", "_bridge", "_number", "_attributes", "_views", "_layout"
        values: tuple[object, ...] = pointer, address, bridge, number, {}, {}, None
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
        if found < 0 and not self._number:  # a class that is derived from the root
            object.__setattr__(self, name, value)
        elif found & 0xFF == OBJECT:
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
        return self._class() if self._number else type(self)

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
        if not self._number:  # its class would bring the whole tick into RAM again
            raise AttributeError(name)
        member = getattr(self._class(), name)
        if not callable(member):
            return member
        call = self._bridge.call_between_ticks
        object.__setattr__(self, name, lambda *given, **named: call(member, self, *given, **named))
        return getattr(self, name)


def _is_small(value: object) -> bool:
    """On MicroPython a bool is no int."""
    return isinstance(value, _WHOLE) and -0x3FFF_FFFF - 1 <= value <= 0x3FFF_FFFF
