"""Plays recorded inputs through the firmware, wherever it runs. No motor is ever powered."""

import struct
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from trundle import codes
from trundle.link import wire
from trundle.link.inbox import BODY
from trundle_host.errors import TrundleError
from trundle_host.log import Chunk
from trundle_host.log.model import INPUTS
from trundle_host.runtimes import Runtime
from trundle_host.wire import records
from trundle_host.wire.errors import Refused
from trundle_host.wire.session import Request, Session

_WORD_INPUTS = [(name, "<i4") for name in INPUTS if name != "flags"]
_INPUT = np.dtype([("flags", "u1"), ("length", "u1"), *_WORD_INPUTS])
_BATCH_S = 0.1  # how long a slow board may take over a batch before it is asked again


def rerun(runtime: Runtime, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """The same chunks with new outputs and events. The first tick's command must be BEGIN."""
    session = Session(runtime)
    session.greet()
    return rerun_in(session, chunks)


def rerun_in(session: Session, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """`rerun`, for a caller that has greeted the board itself."""
    runtime = session.runtime
    if session.channel.layout != records.OWN_LAYOUT:
        raise TrundleError(f"{runtime.where}: has another version's firmware; run `trundle flash`")
    capacity = session.status.words["frame_bytes"] - BODY - wire.CRC_SIZE
    session.replaying = True
    session.period_s = _BATCH_S
    arrived: list[bytes] = []

    def keep(record: bytes, request: Request | None) -> None:
        if record[2] == wire.RECORD_TICK:
            arrived.append(record)

    def play_by_link(batch: bytes) -> tuple[int, list[bytes]]:
        arrived.clear()
        request = session.ask(Request(wire.REPLAY, batch))
        played = request.reply[0] if request.reply else 0
        # Any ticks before those were the board's own.
        return request.refusal, arrived[len(arrived) - played :]

    session.on_record = keep
    play = getattr(runtime, "play", play_by_link)  # the native runtime has a shorter way
    for chunk in chunks:
        data, offsets = _pack(chunk)
        ticks: list[bytes] = []
        while (first := len(ticks)) < len(chunk):
            end = max(first + 1, int(offsets.searchsorted(offsets[first] + capacity, "right")) - 1)
            refusal, played = play(data[offsets[first] : offsets[end]])
            ticks += played
            if refusal:
                tick = chunk.first_tick + len(ticks)
                raise Refused(f"{runtime.where}: replay of tick {tick}", refusal)
        events = [
            event
            for tick, record in enumerate(ticks, chunk.first_tick)
            if len(record) > wire.TICK_SIZE
            for event in records.events_of(record, tick)
        ]
        yield replace(chunk, ticks=records.rows_of(ticks), events=events, statuses=[])
    Session(runtime).greet()  # gives the board back its own settings and pose


def _pack(chunk: Chunk) -> tuple[bytes, NDArray[np.int64]]:
    """The inputs as they go on the wire, and the offset of each tick and of the end."""
    rows = np.zeros(len(chunk), _INPUT)
    for name in INPUTS:
        rows[name] = chunk.ticks[name]
    for command in chunk.commands:
        row = command.tick - chunk.first_tick
        if rows["length"][row] or len(command.words) >= codes.COMMAND_WORDS:
            raise TrundleError(f"tick {command.tick}: more commands or words than a tick can take")
        rows["length"][row] = 1 + len(command.words)
    # The gyro's word is the last, and comes only with its flag.
    sizes = np.where(rows["flags"] & codes.GYRO_HEARD, _INPUT.itemsize, _INPUT.itemsize - 4)
    cells = rows.view("u1").reshape(len(rows), _INPUT.itemsize)
    plain = cells[np.arange(_INPUT.itemsize) < sizes[:, None]].tobytes()
    ends = sizes.cumsum()
    parts = []
    at = 0
    for command in sorted(chunk.commands, key=lambda command: command.tick):
        end = int(ends[command.tick - chunk.first_tick])
        try:
            words = struct.pack(
                f"<{1 + len(command.words)}i", command.code, *command.words.values()
            )
        except struct.error:
            raise TrundleError(f"tick {command.tick}: a command's word is out of range") from None
        parts += [plain[at:end], words]
        at = end
    offsets = np.zeros(len(chunk) + 1, np.int64)
    np.cumsum(sizes + 4 * rows["length"].astype(np.int64), out=offsets[1:])
    return b"".join([*parts, plain[at:]]), offsets
