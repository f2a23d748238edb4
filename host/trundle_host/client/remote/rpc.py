"""JSON-RPC 2.0 between a service and its clients, one message a line. See docs/service.md.

Parameters are checked against the annotations of their command, so nothing that is received is
ever run.
"""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, Self, get_args, get_type_hints

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError, create_model
from pydantic.alias_generators import to_snake
from pydantic_core import from_json, to_json

from trundle_host.common.json_type import Json
from trundle_host.errors import FirmwareStopped, LinkError, TrundleError
from trundle_host.owner.events import Faulted
from trundle_host.owner.feed import Record, Update
from trundle_host.wire.errors import Refused

VERSION = 2
# This limits a client's message, since parsing more would keep the link waiting for too long.
LARGEST_BYTES = 2 << 20
UPGRADE_ADVICE = "install the same Trundle for the service and its clients, and restart them"

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
_EXCEPTIONS: dict[int, type[TrundleError]] = {
    1: TrundleError,
    2: Refused,
    3: Faulted,
    4: LinkError,
    5: FirmwareStopped,
}
_CODES = {kind: code for code, kind in _EXCEPTIONS.items()}
_EXCEPTION_DATA = ("code", "faults", "traceback")


class RpcError(Exception):
    """JSON-RPC's error object."""

    def __init__(self, code: int, message: str, data: Json | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.data = data or {}

    @classmethod
    def of(cls, error: Exception) -> Self:
        known = (_CODES[kind] for kind in type(error).__mro__ if kind in _CODES)
        data = {name: vars(error)[name] for name in _EXCEPTION_DATA if name in vars(error)}
        return cls(next(known, INTERNAL_ERROR), str(error), data)

    def as_json(self) -> Json:
        return {"code": self.code, "message": str(self), "data": self.data}

    def as_exception(self) -> TrundleError:
        """What the command raised in the service."""
        kind = _EXCEPTIONS.get(self.code, TrundleError)
        # This skips `__init__`, which would compose a new message.
        error: TrundleError = Exception.__new__(kind, str(self))
        for name in self.data.keys() & _EXCEPTION_DATA:
            value = self.data[name]
            setattr(error, name, tuple(value) if isinstance(value, list) else value)
        return error


class RpcRequest(BaseModel, strict=True, extra="forbid"):
    jsonrpc: Literal["2.0"]
    method: str
    params: Json | list[Any] = {}
    id: int | float | str | None = None

    @property
    def is_notification(self) -> bool:
        return "id" not in self.model_fields_set


@dataclass(frozen=True)
class Hello:
    """The parameters of a client's first request."""

    version: int
    secret: str = ""
    name: str = "another program"


@dataclass(frozen=True)
class Heartbeat:
    """Either end sends it to show that it is alive."""


@dataclass(frozen=True)
class BoardLost:
    """The service's link has failed. The next `BoardInfo` says that it is back."""

    error: Json


@dataclass(frozen=True)
class Notice:
    """A client's notification has failed, and JSON-RPC allows no response to say so."""

    message: str


Notification = Update | Heartbeat | BoardLost | Notice

_NOTIFICATIONS = {to_snake(kind.__name__): kind for kind in get_args(Notification)}
_METHODS = {kind: method for method, kind in _NOTIFICATIONS.items()}


def message(**members: object) -> Json:
    return {"jsonrpc": "2.0", **members}


def encode(value: object) -> bytes:
    """JSON has no infinity or NaN. They go as text, since null would mean "no limit"."""
    return to_json(value, inf_nan_mode="strings", bytes_mode="hex") + b"\n"


def decode(line: bytes) -> Any:
    try:
        return from_json(line, allow_inf_nan=False)
    except ValueError as error:
        raise RpcError(PARSE_ERROR, f"the message is not JSON: {error}") from None


def id_of(message: object) -> int | str | None:
    """The id of a message that is not a valid request, so that its sender can match the error."""
    request_id = message.get("id") if isinstance(message, dict) else None
    return request_id if type(request_id) in (int, str) else None


def encode_notification(notification: Notification) -> bytes:
    return encode(message(method=_METHODS[type(notification)], params=notification))


def decode_notification(method: str, params: Json) -> Notification | None:
    """None for a kind that a later service has added."""
    kind = _NOTIFICATIONS.get(method)
    if kind is Record:
        params["data"] = bytes.fromhex(params["data"])
    return None if kind is None else validated(kind, params, method)


def validated(kind: Any, value: object, what: str, code: int = INVALID_PARAMS) -> Any:
    """Check `value` as a `kind`. The error names the first thing within `what` that is wrong."""
    try:
        return _adapter(kind).validate_python(value)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(str(part)[:40] for part in (what, *first["loc"]))
        raise RpcError(code, f"{place}: {first['msg'].lower()}") from None


class Signature:
    """Turns the parameters and the result of one command into JSON, and back."""

    def __init__(self, command: Callable[..., Any]) -> None:
        self._name = command.__name__
        hints = get_type_hints(command)
        _, *parameters = inspect.signature(command).parameters.values()
        fields: Json = {
            each.name: (hints[each.name], ... if each.default is each.empty else each.default)
            for each in parameters
        }
        self._signature = inspect.Signature(parameters)
        self._params = create_model(self._name, __config__=ConfigDict(extra="forbid"), **fields)
        self._result = _adapter(hints["return"])

    def dump_params(self, *args: object, **kwargs: object) -> Json:
        params = self._params.model_construct(**self._signature.bind(*args, **kwargs).arguments)
        # `fallback` is for NumPy's numbers.
        return params.model_dump(exclude_defaults=True, warnings=False, fallback=float)

    def load_params(self, params: Json) -> Json:
        return dict(validated(self._params, params, self._name))

    def dump_result(self, result: object) -> Any:
        return self._result.dump_python(result, exclude_defaults=True, warnings=False)

    def load_result(self, result: object) -> Any:
        return self._result.validate_python(result)


signature_of = cache(Signature)


@cache
def _adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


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
