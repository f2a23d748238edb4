"""The requests of a session of the released client, which every later firmware must answer.

The client here is the least that docs/protocol.md asked for in version 1, and shares no code with
the present one. Only a frame's acknowledgement is new: the core moves differently, so its stream
of ticks is not the recorded one.
"""

import re
import struct
from binascii import crc_hqx
from pathlib import Path

import pytest

from trundle_host.model.route import ORIGIN
from trundle_host.runtimes.cpython import InProcess, MemoryBoard
from trundle_host.settings import load_settings

RELEASE = Path(__file__).parent / "release-0.1.0"
LINES = [line.split() for line in (RELEASE / "session.txt").read_text().splitlines()]

ACK, DATA = 0x12, (0x18, 0x19)
TICK, ANSWER, REPLY, STATUS, CONFIG = 1, 2, 4, 5, 6
TICK_SIZE, STATUS_WORDS = 72, 19
REFUSED, ARRIVED, FAULT, FIX = 1, 5, 6, 7
EVENT_WORDS = {1: 2, 2: 16, 3: 12, 4: 2, 5: 3, 6: 2, 7: 5, 8: 3}


def sealed(frame):
    frame += (crc_hqx(frame, 0xFFFF) ^ 0xFFFF).to_bytes(2, "big")
    return b"~" + re.sub(rb"[~}\x03]", lambda byte: bytes([0x7D, byte[0][0] ^ 0x20]), frame) + b"~"


def opened(wire):
    frame = re.sub(rb"(?s)}(.)", lambda escape: bytes([escape[1][0] ^ 0x20]), wire)[:-2]
    assert sealed(frame) == b"~" + wire + b"~"
    return frame


def words(data):
    return list(struct.unpack_from(f"<{len(data) // 4}i", data))


def parts(tick):
    """A tick's command and its events. The released client drops the link if they do not fit."""
    at = TICK_SIZE + 4 * tick[4]
    command, events = words(tick[TICK_SIZE:at]), []
    while at < len(tick):
        code, count = tick[at : at + 2]
        assert count >= EVENT_WORDS.get(code, 0)
        events.append((code, words(tick[at + 2 : at + 2 + 4 * count])))
        at += 2 + 4 * count
    assert at == len(tick)
    return command, events


@pytest.fixture(scope="module")
def records():
    """All that the board says, when each request comes at its recorded tick."""
    settings = load_settings(None, ["robot.track_m=0.35", "motor.baud=230400"])
    board = InProcess(settings, ORIGIN, board=MemoryBoard())
    board.config_file = (RELEASE / "trundle.cfg").read_bytes()
    board.reset()
    requests = [(int(t), opened(bytes.fromhex(wire))) for t, who, wire in LINES if who == "host"]
    (offset,) = struct.unpack_from("<H", requests[0][1], 1)
    received, stream, records, waiting = b"", b"", [], None
    for tick in range(requests[-1][0] + 50):
        frame = bytes([ACK, 0, 0])
        if requests and requests[0][0] <= tick and waiting is None:
            frame = requests.pop(0)[1]
            waiting = frame[3]
        received += board.exchange(sealed(frame[:1] + struct.pack("<H", offset) + frame[3:]))
        *frames, received = received.split(b"~")
        for frame in map(opened, filter(None, frames)):
            assert (frame[0] in DATA, frame[1:3]) == (True, struct.pack("<H", offset))
            stream, offset = stream + frame[3:], (offset + len(frame) - 3) % 65536
        while len(stream) >= 4 and len(stream) >= (size := stream[0] | stream[1] << 8):
            record, stream = stream[:size], stream[size:]
            records.append(record)
            if (record[2] in (ANSWER, REPLY, STATUS) and record[3] == waiting) or len(records) == 2:
                waiting = None
    assert not requests
    return records


def released(*kinds):
    records = (bytes.fromhex(wire) for _, who, wire in LINES if who == "board")
    return [record for record in records if record[2] in kinds]


def test_the_greeting_is_the_releases(records):
    config, status = records[:2]
    assert config == released(CONFIG)[0]
    (then,) = released(STATUS)
    assert (status[:3], status[4 + 4 * STATUS_WORDS :]) == (then[:3], b"cpython")
    assert words(status[4:])[0] == words(then[4:])[0], "the session"


def test_every_request_gets_the_answer_that_it_got(records):
    answers = [record for record in records if record[2] in (ANSWER, REPLY)]
    assert len(answers) > 20
    for now, then in zip(answers, released(ANSWER, REPLY), strict=True):
        assert now[2:4] == then[2:4]
        if then[2] == REPLY:
            assert (len(now), now[-4:]) == (len(then), then[-4:])
        else:
            (command, events), (sent, _) = parts(now), parts(then)
            assert command[: len(sent)] == sent
            assert REFUSED not in dict(events)


def test_the_robot_does_what_it_was_told_in_records_of_version_1(records):
    assert {record[2] for record in records} == {TICK, ANSWER, REPLY, STATUS, CONFIG}
    ticks = [record for record in records if record[2] in (TICK, ANSWER)]
    events = [event for tick in ticks for event in parts(tick)[1]]
    assert [values[0] for code, values in events if code in (FIX, ARRIVED, FAULT)] == [0, 3, 2]
    states = [tick[6] for tick in ticks]
    assert set(states) >= set(range(8)), "idle to fault"
    assert max(states) <= 8
    x_um, y_um, heading_urad = words(ticks[-1][12:TICK_SIZE])[7:10]
    assert (x_um, y_um, heading_urad) == pytest.approx((1e6, 7e5, 785_398), abs=30_000)
