"""Writes a log so that whatever has been written survives the writer."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from mcap.writer import IndexType, Writer

from trundle.config import FIELDS, Config
from trundle_host.common.closing import Closing
from trundle_host.common.locks import being_written, lock
from trundle_host.errors import TrundleError, cause_of
from trundle_host.log import model, ticks
from trundle_host.log.model import Chunk, Meta
from trundle_host.log.schemas import SCHEMAS

# The library must never end a chunk by itself. `write` does that, so that each holds whole ticks.
_NEVER = 1 << 62


class LogWriter(Closing):
    """Each `write` is one checksummed MCAP chunk, handed to the system before it returns."""

    def __init__(self, path: Path, config: Config, meta: Meta) -> None:
        self.path = path
        self._sequence = 0
        self._first_t_s: float | None = None
        self._started_s = meta.started_unix_s or 0.0
        self._time_ns = round(self._started_s * 1e9)
        with self._writing():
            self._file = _open_alone(path)
            self._mcap = _open_mcap(self._file)
            self._mcap.start(library="trundle")
            self._channels = self._register()
            settings = dict(zip(FIELDS.split(), config.values(), strict=True))
            # A `meta` that was read from an older log does not make this one old.
            layout = {"format": max(meta.format, model.FORMAT), "columns": model.TICK.names}
            self._add_json(model.META_TOPIC, vars(meta) | layout | {"config": settings})
            self._mcap.flush()

    def write(self, chunk: Chunk) -> None:
        if not len(chunk) or self._file.closed:
            return
        if self._first_t_s is None:
            self._first_t_s = float(chunk.t_s[0])
        self._stamp(float(chunk.t_s[0]))
        with self._writing():
            self._add(model.TICKS_TOPIC, ticks.encode(chunk))
            for topic, entries in (
                (model.COMMANDS_TOPIC, chunk.commands),
                (model.EVENTS_TOPIC, chunk.events),
                (model.STATUS_TOPIC, chunk.statuses),
            ):
                for entry in entries:
                    self._stamp(chunk.time_of(entry))
                    self._add_json(topic, vars(entry))
            self._mcap.flush()

    @property
    def size(self) -> int:
        """The number of bytes written so far."""
        return self._file.tell()

    def fileno(self) -> int:
        return self._file.fileno()

    def close(self, continued: bool = False) -> None:
        """`continued` says that the run goes on in the next part of its series."""
        if self._file.closed:
            return
        with self._writing():
            self._add_json(model.END_TOPIC, {"continued": continued})
            self._mcap.finish()
            self._file.close()

    def _register(self) -> dict[str, int]:
        def channel(topic: str, encoding: str, name: str, language: str, schema: str) -> int:
            known_as = self._mcap.register_schema(name, language, schema.encode())
            return int(self._mcap.register_channel(topic, encoding, known_as))

        channels = {
            topic: channel(topic, "json", name, "jsonschema", _compact(schema))
            for topic, (name, schema) in SCHEMAS.items()
        }
        ticks_channel = channel(model.TICKS_TOPIC, "cdr", ticks.TYPE, "ros2msg", ticks.DEFINITION)
        return channels | {model.TICKS_TOPIC: ticks_channel}

    def _stamp(self, t_s: float) -> None:
        since_s = max(0.0, t_s - (self._first_t_s or 0.0))
        self._time_ns = min(round((self._started_s + since_s) * 1e9), _NEVER)

    def _add_json(self, topic: str, value: object) -> None:
        self._add(topic, _compact(value).encode())

    def _add(self, topic: str, data: bytes) -> None:
        time_ns = self._time_ns
        self._mcap.add_message(self._channels[topic], time_ns, data, time_ns, self._sequence)
        self._sequence += 1

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """After a failure or Ctrl-C nothing more is written, so the file reads as cut off."""
        try:
            yield
        except BaseException as error:
            with suppress(OSError, AttributeError):
                self._file.close()
            if not isinstance(error, OSError):
                raise
            raise TrundleError(f"{self.path}: cannot write the log: {cause_of(error)}") from None


def _open_alone(path: Path) -> BinaryIO:
    """Open and lock the file. It is emptied only once it is certain that nobody else writes it."""
    file = path.open("ab")
    if path.is_file():
        if not lock(file.fileno()):
            file.close()
            raise being_written(path)
        file.truncate(0)
        file.seek(0)
    return file


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def _open_mcap(file: BinaryIO) -> Any:
    """The result is typed as Any, since half of the writer's methods have no types."""
    return Writer(file, chunk_size=_NEVER, index_types=IndexType.CHUNK | IndexType.MESSAGE)
