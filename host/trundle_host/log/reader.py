"""Reads a log as a stream of chunks, so that its length costs time but no memory."""

import json
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from pydantic import TypeAdapter

from trundle import layouts
from trundle.config import Config, words_from
from trundle_host.common.file_uses import note_input
from trundle_host.errors import TrundleError, cause_of
from trundle_host.log import container, model
from trundle_host.log import ticks as tick_message
from trundle_host.log.carry import parse_carried
from trundle_host.log.container import Batch, Damage
from trundle_host.log.model import Chunk, Message, Meta, Status
from trundle_host.model.entries import COMMANDS, EVENTS, Entry, WordTable

CHUNK_TICKS = 20_000

_REQUIRED_COLUMNS = {"now_us", "left", "right", "flags", "x_um", "y_um", "heading_urad"}
_NO_STATUS = dict.fromkeys(layouts.STATUS.split(), 0)
_MALFORMED = (
    ValueError,
    TypeError,
    KeyError,
    AttributeError,
    OverflowError,
    RecursionError,
    struct.error,
)
_META = TypeAdapter(Meta)


class NoRun(TrundleError):
    """The file holds no run, or not its start: it may be empty, cut off or another program's."""


class DamagedLog(TrundleError):
    """The file is a log, but a part of it cannot be read."""


def open_log(path: Path | str, *, salvage: bool = False) -> "Log":
    """Open the log at `path`. Damage is an error when it is reached, or with `salvage` a hole."""
    return Log(Path(path), salvage)


def is_log(path: Path) -> bool:
    """Judge by the name or the first bytes, so that a damaged log still counts as a log."""
    if path.suffix.lower() == ".mcap":
        return True
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return container.is_mcap(file)


class Log:
    meta: Meta
    config: Config
    columns: tuple[str, ...]  # the fields of a tick that were recorded; the others read as 0
    complete: bool  # False where the recorder was cut off
    continued = False  # the run goes on in another file; known once `chunks` has run out

    def __init__(self, path: Path, salvage: bool) -> None:
        self.path = path
        self._salvage = salvage
        with self._open() as file:
            self.size = path.stat().st_size
            if not container.is_mcap(file):
                why = "it does not begin as MCAP does" if self.size else "it is empty"
                raise NoRun(f"{path}: not a Trundle log: {why}")
            self.complete = container.is_closed(file)
            self.position = 0  # how far `chunks` has read, in bytes, for progress bars
            first = next(container.batches(file), None)
        if isinstance(first, Damage):
            raise DamagedLog(f"{path}: damaged at byte {first.offset}, in its settings")
        if first is None or [topic for topic, _ in first.messages] != [model.META_TOPIC]:
            raise NoRun(f"{path}: holds no Trundle run, or is damaged or cut off before it")
        try:
            self._read_meta(json.loads(first.messages[0][1].data))
        except _MALFORMED:
            raise DamagedLog(f"{path}: damaged at byte {first.offset}, in its settings") from None

    @property
    def runs(self) -> Sequence["Log"]:
        """A file holds one run. A shift has several, each with its own `meta` and `config`."""
        return [self]

    def run_of(self, chunk: Chunk) -> "Log":
        return self.runs[chunk.run]

    def carried(self) -> list[Message]:
        """The messages that earlier files handed on. Their ticks are before this file's first."""
        try:
            return parse_carried(self.meta)
        except _MALFORMED:
            raise DamagedLog(f"{self.path}: damaged in the route that it carries on") from None

    def chunks(self, ticks: int = CHUNK_TICKS) -> Iterator[Chunk]:
        """The run from its start, in pieces of about `ticks` that never span a hole."""
        note_input(self.path)
        held: list[Chunk] = []
        started_s, unix_zero_s = self.meta.started_unix_s, None
        for piece in self._pieces():
            if not held:
                piece.carried = self.carried()
                unix_zero_s = None if started_s is None else started_s - float(piece.t_s[0])
            piece.unix_zero_s = unix_zero_s
            if held and (piece.lost or piece.first_tick - held[0].first_tick >= ticks):
                yield model.join(held)
                held = []
            held.append(piece)
        if held:
            yield model.join(held)

    def _read_meta(self, document: dict[str, Any]) -> None:
        if document["format"] > model.FORMAT:
            raise TrundleError(
                f"{self.path}: log format {document['format']} is newer than this Trundle reads "
                f"({model.FORMAT}): upgrade it"
            )
        self.meta = _META.validate_python(document)
        named = {name: int(word) for name, word in document["config"].items()}
        self.config = Config(words_from(named))
        self.columns = tuple(document["columns"])
        self._stored = np.dtype([(name, "<i4") for name in self.columns])
        if not set(self.columns) >= _REQUIRED_COLUMNS:
            raise ValueError

    def _pieces(self) -> Iterator[Chunk]:
        next_tick, sequence = self.meta.first_tick, 0
        ended = False
        with self._open() as file:
            for batch in container.batches(file):
                self.position = batch.offset
                # Messages are numbered, which shows when a whole chunk is missing.
                if isinstance(batch, Damage) or not batch.messages:
                    self._damaged(batch.offset, next_tick)
                    continue
                if batch.messages[0][1].sequence != sequence:
                    self._damaged(batch.offset, next_tick)
                sequence = batch.messages[-1][1].sequence + 1
                ended = batch.messages[-1][0] == model.END_TOPIC
                try:
                    if ended:
                        end = json.loads(batch.messages[-1][1].data)
                        self.continued = end.get("continued") is True
                    piece = _decode(batch, next_tick, self._stored, self.meta.format)
                except _MALFORMED:
                    self._damaged(batch.offset, next_tick)
                    continue
                if piece is not None:
                    next_tick = piece.end_tick
                    yield piece
        if self.complete and not ended:
            self._damaged(self.position, next_tick)
        self.position = self.size

    def _damaged(self, offset: int, tick: int) -> None:
        if not self._salvage:
            raise DamagedLog(
                f"{self.path}: damaged near byte {offset}: only the ticks before {tick} are sound"
            )

    @contextmanager
    def _open(self) -> Iterator[BinaryIO]:
        try:
            with self.path.open("rb") as file:
                yield file
        except OSError as error:
            raise TrundleError(f"{self.path}: cannot read the log: {cause_of(error)}") from None


def _decode(
    batch: Batch, next_tick: int, stored: np.dtype[np.void], log_format: int
) -> Chunk | None:
    topic, message = batch.messages[0]
    if topic != model.TICKS_TOPIC:
        return None
    chunk = tick_message.decode(message.data, stored, log_format)
    chunk.lost = chunk.first_tick - next_tick
    if chunk.lost < 0:
        raise ValueError
    for topic, message in batch.messages[1:]:
        document = json.loads(message.data)
        if not chunk.first_tick <= document["tick"] < chunk.end_tick or not _is_typed(document):
            raise ValueError
        if topic == model.COMMANDS_TOPIC:
            chunk.commands.append(_entry(document, COMMANDS))
        elif topic == model.EVENTS_TOPIC:
            chunk.events.append(_entry(document, EVENTS))
        elif topic == model.STATUS_TOPIC:
            words = _NO_STATUS | document["words"]
            chunk.statuses.append(Status(document["tick"], document["board"], words))
    return chunk


def _entry(document: dict[str, Any], table: WordTable) -> Entry:
    tick, code, name, words = (document[key] for key in ("tick", "code", "name", "words"))
    return Entry(tick, code, name, table.completed(code, words), document.get("label", ""))


def _is_typed(document: dict[str, Any]) -> bool:
    """Whether a command, an event or a status has the right types.

    A valid checksum does not show that Trundle wrote it.
    """
    words = [document.get("code", 0), *document["words"].values()]
    return (
        type(document["tick"]) is int
        and all(type(word) is int and abs(word) <= 1 << 31 for word in words)
        and all(isinstance(document.get(key, ""), str) for key in ("name", "label", "board"))
    )
