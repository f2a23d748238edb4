"""What the translator knows about a value: its kind, which is a type that is inferred."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from types import FunctionType
from typing import Any

from trundle_host.errors import TrundleError

ITEM_BYTES = {"b": 1, "B": 1, "h": 2, "H": 2, "i": 4}
NONE_AS_INT = -(1 << 31)  # no small int has this value


@dataclass(frozen=True)
class Int:
    """A 32-bit word. A bool is 0 or 1."""

    optional: bool = False


@dataclass(frozen=True)
class Instance:
    """Of exactly this class, so every call of a method is direct."""

    cls: type
    optional: bool = False


@dataclass(frozen=True)
class Array:
    """A sequence of a fixed length, whose items have a typecode or are references."""

    item: "str | Instance | Array"
    optional: bool = False
    # It has at least so many items, so a smaller constant index needs no check. Sequences that
    # differ only in this are of one kind, and share the functions that they are given to.
    least: int = field(default=0, compare=False)


@dataclass(frozen=True)
class Method:
    """Bound to the instance that the value points to."""

    function: FunctionType
    owner: Instance


@dataclass(frozen=True)
class Python:
    """An object of the interpreter's, or None. Using it calls back into the interpreter."""


@dataclass(frozen=True)
class Constant:
    """Known while translating, so it needs no storage: None, a str, a class, a function."""

    value: Hashable


Kind = Int | Instance | Array | Method | Python | Constant

INT = Int()
BYTES = Array("B")
PYTHON = Python()
NONE = Constant(None)


@dataclass(frozen=True)
class Value:
    kind: Kind
    ir: str = "null"
    known: Any = None  # an int's or a table's value, where that is known while translating

    @property
    def typed(self) -> str:
        return f"{ir_type(self.kind)} {self.ir}"


class Refusal(Exception):
    """The statement is outside the subset."""


class Missing(Refusal):
    """Something has no kind yet. A later pass may find it, or another refusal may be the cause."""


class Unreachable(Exception):
    """The expression never gives a value, so nothing after it runs."""


class OutsideSubset(TrundleError):
    """Each line of its message is `file:line: reason`."""


def literal(number: int) -> Value:
    if not NONE_AS_INT < number < -NONE_AS_INT:
        raise Refusal(f"{number} does not fit 32 bits")
    return Value(INT, str(int(number)), int(number))


def ir_type(kind: Kind) -> str:
    return "i32" if isinstance(kind, Int) else "ptr"


def join(a: Kind, b: Kind) -> Kind:
    """The kind of a place that holds values of both."""
    if isinstance(a, Array) and isinstance(b, Array):
        least = min(a.least, b.least)
        a, b = replace(a, least=least), replace(b, least=least)
    if a == b:
        return a
    for one, other in (a, b), (b, a):
        if isinstance(one, Int | Instance | Array) and other in (NONE, replace(one, optional=True)):
            return replace(one, optional=True)
        if (other == PYTHON and isinstance(one, Int)) or (other == NONE and one == PYTHON):
            return one
    raise Refusal(f"one place holds both {describe(a)} and {describe(b)}")


def describe(kind: Kind) -> str:
    match kind:
        case Int():
            return "an int"
        case Instance(cls):
            return f"an instance of {cls.__name__}"
        case Array(item):
            return f"a sequence of {repr(item) if isinstance(item, str) else 'objects'}"
        case Method(function):
            return f"the method {function.__name__}"
        case Constant(value):
            return str(getattr(value, "__name__", repr(value)))
    return "an object of the interpreter's"
