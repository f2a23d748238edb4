"""What one pass has found of the whole program."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any

from trundle import abi
from trundle_host.board.compiler.translator.kinds import (
    Kind,
    Refusal,
    join,
)

Translated = tuple[str, Kind | None] | Refusal

_NEAR_WORDS = 32
_ERRORS = {
    abi.BAD_INDEX: (IndexError, "index out of range"),
    abi.IS_NONE: (AttributeError, "a value is None, or was never assigned"),
    abi.ZERO_DIVISOR: (ZeroDivisionError, "division by zero"),
    abi.ASSERTION: (AssertionError, "an assertion does not hold"),
    abi.BAD_VALUE: (ValueError, "a value is out of range"),
    abi.NO_INT: (TypeError, "interpreted code gave something other than a small int"),
    abi.OVERFLOW: (OverflowError, "a result does not fit 32 bits"),
    abi.RAISED: (RuntimeError, "an exception was raised"),
}
_RUNTIME_THAT_NEEDS_INTERPRETER = (
    *("allocate", "new_array"),
    *("attribute", "invoke", "imported", "call_imported", "truth"),
)


@dataclass(frozen=True)
class Source:
    """What to translate."""

    root: type  # the interpreter makes an instance of this
    methods: Sequence[str]  # the methods that the interpreter calls on that instance
    compiled: tuple[str, ...]  # the packages whose functions and classes are translated
    # Modules and functions of those packages that stay interpreted.
    interpreted: tuple[object, ...] = ()
    # For a function or a class, the one that is called in its place.
    substitutes: Mapping[Any, Any] = field(default_factory=dict)
    trap_overflow: bool = False  # raise where a result does not fit 32 bits
    # For a function on ints, the name of the runtime's function that replaces it.
    intrinsics: Mapping[Any, str] = field(default_factory=dict)
    interrupts: Sequence[str] = ()  # the methods that may not allocate or call the interpreter


class Program:
    """One pass. Only `kinds` and `slots` are carried over to the next."""

    def __init__(
        self,
        source: Source,
        kinds: dict[Any, Kind],
        slots: dict[type, list[str]],
        translate: "Callable[[Program, FunctionType, tuple[Kind, ...], str], Translated]",
    ) -> None:
        self.source = source
        self.kinds = kinds  # by (class, attribute) and by (a function's key, variable)
        self.has_widened = False
        self.definitions: list[str] = []
        self.initialised: set[tuple[type, str]] = set()
        self.assigned: set[tuple[type, str]] = set()
        self.uses: Counter[tuple[type, str]] = Counter()
        self.sites: list[list[abi.Site]] = [[] for _ in range(abi.ERRORS)]
        self.refusals: dict[str, None] = {}
        self.missing: dict[str, None] = {}
        self.names = list(abi.RUNTIME_NAMES)
        self.classes = [source.root]
        self.entries: list[tuple[FunctionType, type]] = []
        self.aliases: list[str] = []
        # By symbol, where a function first needs the heap or the interpreter, as `file:line`.
        self.needs_interpreter = dict.fromkeys(_RUNTIME_THAT_NEEDS_INTERPRETER, "")
        self._slots = slots
        self._translate = translate
        self._data: list[Hashable] = []
        self._functions: dict[Hashable, Translated] = {}

    def is_interpreted(self, thing: object) -> bool:
        module = getattr(thing, "__module__", None)
        return callable(thing) and any(one in self.source.interpreted for one in (thing, module))

    def is_compiled(self, thing: object) -> bool:
        module = f"{getattr(thing, '__module__', '')}."
        return module.startswith(tuple(f"{package}." for package in self.source.compiled))

    def widen(self, place: Hashable, kind: Kind) -> Kind:
        old = self.kinds.get(place)
        joined = self.kinds[place] = join(old or kind, kind)
        self.has_widened |= joined != old or getattr(joined, "least", 0) < getattr(old, "least", 0)
        return joined

    def fields(self, cls: type) -> list[str]:
        return self._slots.setdefault(cls, [])

    def slot(self, cls: type, name: str) -> int:
        self.uses[cls, name] += 1
        return _number(self.fields(cls), name)

    def order_fields(self) -> None:
        """Put the most used fields first, as a Thumb instruction reaches only 32 words."""
        for cls, names in self._slots.items():
            if len(names) > _NEAR_WORDS:
                names.sort(key=lambda name: -self.uses[cls, name])

    def site(self, module: str, line: int, error: int) -> int:
        exception, text = _ERRORS[error]
        message = f"{module.replace('.', '/')}.py, line {line}: {text}"
        return _number(self.sites[error], (exception.__name__, message))

    def name(self, text: str) -> int:
        return _number(self.names, text)

    def number(self, cls: type) -> int:
        return _number(self.classes, cls)

    def entry(self, method: FunctionType, cls: type) -> int:
        return abi.FIRST_METHOD + _number(self.entries, (method, cls))

    def alias(self, place: str) -> str:
        """Tells LLVM that accesses with different tags never touch the same memory."""
        return f", !tbaa !{2 * _number(self.aliases, place) + 2}"

    def data(self, key: Hashable, definition: str) -> str:
        new = key not in self._data
        symbol = f"@data{_number(self._data, key)}"
        if new:
            self.definitions.append(f"{symbol} = internal global {definition}, align 4")
        return symbol

    def function(self, function: FunctionType, kinds: tuple[Kind, ...]) -> tuple[str, Kind | None]:
        """Its symbol for these kinds of arguments, and its result's kind if it ever returns."""
        key = function, kinds
        kinds = tuple(self.widen((key, place), kind) for place, kind in enumerate(kinds))
        if key not in self._functions:
            symbol = re.sub(r"\W", "_", function.__qualname__) + f".{len(self._functions)}"
            self._functions[key] = Refusal("recursion is not compiled: it could fill the stack")
            self._functions[key] = self._translate(self, function, kinds, symbol)
        found = self._functions[key]
        if isinstance(found, Refusal):
            raise found
        return found


def _number(things: list[Any], thing: object) -> int:
    if thing not in things:
        things.append(thing)
    return things.index(thing)
