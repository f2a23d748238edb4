"""What a client and a service say to each other: one line of JSON for each message.

A line is `[kind, fields]`. It is checked against the annotations of that kind, and a call's
arguments against those of its method, so nothing that is received is ever run.
"""

import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Self, get_args, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError
from pydantic_core import from_json, to_json

from trundle_host.common.text import quote
from trundle_host.errors import FirmwareStopped, LinkError, TrundleError
from trundle_host.owner.commands import Commands
from trundle_host.owner.events import Faulted
from trundle_host.owner.feed import Record, Update
from trundle_host.wire.errors import Refused

VERSION = 1
LARGEST_BYTES = 2 << 20  # from a client. Parsing more would keep the link waiting for too long

_ERRORS = {each.__name__: each for each in (Refused, Faulted, FirmwareStopped, LinkError)}
_STRICT = ConfigDict(extra="forbid")


@dataclass(frozen=True)
class Hello:
    """A client's first message."""

    version: int
    secret: str = ""
    name: str = "another program"


@dataclass(frozen=True)
class Call:
    method: str  # of `Commands`
    arguments: list[Any] = field(default_factory=list)
    id: int | None = None  # None asks for no reply, unless it fails


@dataclass(frozen=True)
class Beat:
    """Either end sends it to show that it is alive."""


@dataclass(frozen=True)
class WantRecords:
    """The client keeps a log of its own."""


@dataclass(frozen=True)
class Welcome:
    real_robot: bool


@dataclass(frozen=True)
class Failure:
    """An exception. On its own, it refuses a message that was no call."""

    message: str
    kind: str = ""
    code: int = 0
    faults: tuple[str, ...] = ()
    traceback: str = ""

    @classmethod
    def of(cls, error: Exception) -> Self:
        details = {name: vars(error)[name] for name in _DETAILS if name in vars(error)}
        return cls(str(error), type(error).__name__, **details)

    def error(self) -> TrundleError:
        kind = _ERRORS.get(self.kind, TrundleError)
        error = kind.__new__(kind, self.message)  # its message is complete already
        vars(error).update({name: getattr(self, name) for name in _DETAILS})
        return error


_DETAILS = ("code", "faults", "traceback")


@dataclass(frozen=True)
class Reply:
    id: int
    result: Any = None
    failure: Failure | None = None


@dataclass(frozen=True)
class BoardLost:
    """The service's link has failed. The next `BoardInfo` says that it is back."""

    failure: Failure


FromClient = Hello | Call | Beat | WantRecords
FromService = Welcome | Reply | Failure | Beat | BoardLost | Update

CLIENT_KINDS = {kind.__name__: kind for kind in get_args(FromClient)}
SERVICE_KINDS = {kind.__name__: kind for kind in get_args(FromService)}


def encode(message: FromClient | FromService) -> bytes:
    pair = type(message).__name__, message
    return to_json(pair, inf_nan_mode="constants", bytes_mode="hex") + b"\n"


def decode(line: bytes, kinds: Mapping[str, type]) -> Any:
    """Raises ValueError, with one line that says why."""
    try:
        pair = from_json(line)
    except ValueError as error:
        raise ValueError(f"it is not JSON: {error}") from None
    match pair:
        case [str(name), dict(fields)] if name in kinds:
            if kinds[name] is Record:
                fields["data"] = bytes.fromhex(fields["data"])
            return _validated(_adapter(kinds[name]), fields, name)
    raise ValueError(f"it must be [kind, fields], where the kind is one of {', '.join(kinds)}")


class Lines:
    """Cuts a stream into lines, and holds at most `largest` bytes of any."""

    def __init__(self, largest: int | None = None) -> None:
        self.largest = largest
        self._partial = bytearray()
        self._skipping = False

    def take(self, data: bytes) -> Iterator[bytes | None]:
        """A line that is too long gives None, as soon as it is."""
        for piece in data.splitlines(keepends=True):
            if not self._skipping:
                self._partial += piece
                if self.largest is not None and len(self._partial) > self.largest:
                    self._skipping = True
                    self._partial.clear()
                    yield None
            if piece.endswith(b"\n"):
                line, skipped, self._skipping = bytes(self._partial), self._skipping, False
                self._partial.clear()
                if not skipped:
                    yield line


class Signature:
    """Carries the arguments and the result of one method of `Commands`."""

    def __init__(self, method: Callable[..., Any]) -> None:
        self._method = method
        self._signature = inspect.signature(method)
        self._names = list(self._signature.parameters)[1:]
        hints = get_type_hints(method)
        arguments: Any = tuple.__class_getitem__(tuple(hints[name] for name in self._names))
        self._arguments = TypeAdapter[Any](arguments, config=_STRICT)
        self._result = _adapter(hints["return"])

    def pack(self, *args: object, **kwargs: object) -> list[Any]:
        bound = self._signature.bind(None, *args, **kwargs)
        bound.apply_defaults()
        values = tuple(bound.arguments[name] for name in self._names)
        # `fallback` is for NumPy's numbers.
        return list(
            self._arguments.dump_python(
                values, exclude_defaults=True, warnings=False, fallback=float
            )
        )

    def run(self, commands: Commands, arguments: list[Any]) -> Any:
        values = _validated(self._arguments, arguments, self._method.__name__)
        result = self._method(commands, **dict(zip(self._names, values, strict=True)))
        return self._result.dump_python(result, exclude_defaults=True, warnings=False)

    def result(self, packed: object) -> Any:
        return self._result.validate_python(packed)


@cache
def signature(name: str) -> Signature:
    method = getattr(Commands, name, None)
    if name.startswith("_") or not inspect.isfunction(method):
        raise ValueError(f"there is no call {quote(name)}")
    return Signature(method)


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def _validated(adapter: TypeAdapter[Any], value: object, what: str) -> Any:
    try:
        return adapter.validate_python(value)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(str(part)[:40] for part in (what, *first["loc"]))
        raise ValueError(f"{place}: {first['msg'].lower()}") from None
