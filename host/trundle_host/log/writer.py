"""Writes a log so that whatever has been written survives the writer."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from mcap.writer import IndexType, Writer

from trundle.config import FIELDS, Config
from trundle_host.common.closing import Closing
from trundle_host.errors import TrundleError, cause_of
from trundle_host.log import model
from trundle_host.log.model import Chunk, Meta

_JSON_TOPICS = (
    model.META_TOPIC,
    model.COMMANDS_TOPIC,
    model.EVENTS_TOPIC,
    model.STATUS_TOPIC,
    model.END_TOPIC,
)
_NEVER = 1 << 62  # MCAP chunks end where `write` ends, so each holds whole ticks


class LogWriter(Closing):
    """Each `write` is one checksummed MCAP chunk, handed to the system before it returns."""

    def __init__(self, path: Path, config: Config, meta: Meta) -> None:
        self.path = path
        self._sequence = 0
        self._first_t_s: float | None = None
        self._started_s = meta.started_unix_s or 0.0
        self._time_ns = round(self._started_s * 1e9)
        with self._writing():
            self._file = path.open("wb")
            self._mcap = _open_mcap(self._file)
            self._mcap.start(library="trundle")
            self._channels = self._register()
            settings = dict(zip(FIELDS.split(), config.values(), strict=True))
            columns = model.TICK.names
            self._add_json(model.META_TOPIC, {**vars(meta), "config": settings, "columns": columns})
            self._mcap.flush()

    def write(self, chunk: Chunk) -> None:
        if not len(chunk):
            return
        if self._first_t_s is None:
            self._first_t_s = float(chunk.t_s[0])
        self._stamp(float(chunk.t_s[0]))
        parts = [chunk.first_tick.to_bytes(8, "little"), len(chunk).to_bytes(8, "little")]
        parts += [chunk.t_s.astype("<f8").tobytes(), chunk.ticks.tobytes()]
        if chunk.truth is not None:
            parts.append(chunk.truth.astype("<f8").tobytes())
        with self._writing():
            self._add(model.TICKS_TOPIC, b"".join(parts))
            for topic, entries in (
                (model.COMMANDS_TOPIC, chunk.commands),
                (model.EVENTS_TOPIC, chunk.events),
                (model.STATUS_TOPIC, chunk.statuses),
            ):
                for entry in entries:
                    self._stamp(chunk.time_of(entry))
                    self._add_json(topic, vars(entry))
            self._mcap.flush()

    def fileno(self) -> int:
        return self._file.fileno()

    def close(self) -> None:
        if self._file.closed:
            return
        with self._writing():
            self._add_json(model.END_TOPIC, {})
            self._mcap.finish()
            self._file.close()

    def _register(self) -> dict[str, int]:
        anything = self._mcap.register_schema("trundle.Object", "jsonschema", b'{"type":"object"}')
        channels = {
            topic: self._mcap.register_channel(topic, "json", anything) for topic in _JSON_TOPICS
        }
        channels[model.TICKS_TOPIC] = self._mcap.register_channel(model.TICKS_TOPIC, "trundle", 0)
        return channels

    def _stamp(self, t_s: float) -> None:
        since_s = max(0.0, t_s - (self._first_t_s or 0.0))
        self._time_ns = min(round((self._started_s + since_s) * 1e9), _NEVER)

    def _add_json(self, topic: str, value: object) -> None:
        self._add(topic, json.dumps(value, separators=(",", ":")).encode())

    def _add(self, topic: str, data: bytes) -> None:
        time_ns = self._time_ns
        self._mcap.add_message(self._channels[topic], time_ns, data, time_ns, self._sequence)
        self._sequence += 1

    @contextmanager
    def _writing(self) -> Iterator[None]:
        """After a failure nothing more is written, so the file ends as a cut-off log does."""
        try:
            yield
        except OSError as error:
            with suppress(OSError, AttributeError):
                self._file.close()
            raise TrundleError(f"{self.path}: cannot write the log: {cause_of(error)}") from None


def _open_mcap(file: BinaryIO) -> Any:
    """As Any, since half of the writer's methods have no types."""
    return Writer(file, chunk_size=_NEVER, index_types=IndexType.CHUNK)
