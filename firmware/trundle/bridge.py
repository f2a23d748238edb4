"""The interpreter's side of compiled code: what that asks of it, and the class of its root.

docs/compiler.md describes both. This runs on a board, and on the host for `--on native`.
"""

import builtins
from array import array

from trundle.abi import ATTACH, ERRORS, FIRST_METHOD
from trundle.compat import TYPE_CHECKING, micropython, unlock_heap

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from trundle.abi import Layout, Site


class Bridge:
    length = staticmethod(len)
    truth = staticmethod(bool)
    set_attribute = staticmethod(setattr)

    def __init__(
        self, enter: "Any", layout: "Callable[[int], Layout]", site: "Callable[[int, int], Site]"
    ) -> None:
        """`enter` is the code's only function. The others describe a class or a check by number."""
        self._site = site
        self.enter = enter
        self.layout = layout
        self.timed_loop: Any = None  # The root, while an interrupt makes its ticks.
        enter(ATTACH, self, bytearray, array)

    def root(self, methods: "Sequence[tuple[str, int]]") -> "Any":
        """A class that stands for the compiled root."""
        enter = self.enter

        def construct(root: Root, *arguments: object) -> None:
            keep_alive(root, lambda: enter(FIRST_METHOD, 0, *arguments))

        def method(number: int, arguments: int) -> "Any":
            if arguments:
                return lambda root, *given: enter(number, root._address, *given)
            return lambda root: enter(number, root._address)  # `*given` would allocate.

        members = {"__init__": construct, "_bridge": self}
        for index, (name, arguments) in enumerate(methods):
            members[name] = method(FIRST_METHOD + 1 + index, arguments)
        return type("Compiled", (Root,), members)

    def fail(self, failure: int) -> None:
        """Raises what the interpreter would have. The heap is left unlocked."""
        unlock_heap()
        exception, message = self._site(failure % ERRORS, failure // ERRORS)
        raise getattr(builtins, exception)(message)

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
        """Make one jump in bytecode, which is where MicroPython raises a pending Ctrl-C."""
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

    def view(self, address: int, number: int) -> "Any":
        make: Any = self.imported("trundle.view", "View")
        return make(self, number, address) if address else None

    def method(self, address: int, number: int) -> "Any":
        """A compiled method as a callback. It is valid only during the call that receives it."""
        return lambda *arguments: self.enter(number, address, *arguments)


class Root:
    """The compiled root. `Bridge.root` adds its methods, and a view has its attributes."""

    _bridge: Bridge
    _address: int
    _view: "Any" = None

    def __getattr__(self, name: str) -> "Any":
        view = self._own_view()
        if view._find(name) < 0:  # Looking in the class would import the whole tick.
            raise AttributeError(name)
        return getattr(view, name)

    def __setattr__(self, name: str, value: object) -> None:
        view = self._own_view()
        if view._find(name) < 0:  # It belongs to a class that is derived from the root.
            object.__setattr__(self, name, value)
        else:
            setattr(view, name, value)

    def _own_view(self) -> "Any":
        if self._view is None:
            object.__setattr__(self, "_view", self._bridge.view(self._address, 0))
        return self._view


def keep_alive(holder: object, locate: "Callable[[], int]") -> None:
    """Give `holder` the `_address` of a compiled object, which then lives as long as it does."""
    # The collector sees a pointer in an array, but not in an int. So the array is made first.
    pointer = array("q", (0,))
    address = locate()
    pointer[0] = 2 * address
    object.__setattr__(holder, "_pointer", pointer)
    object.__setattr__(holder, "_address", address)
