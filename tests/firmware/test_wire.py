"""The host link's framing, and the board's parser."""

import struct
from array import array
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trundle import codes, layouts, outbox
from trundle.config import FIELDS
from trundle.link import wire
from trundle.link.inbox import BODY, Inbox
from trundle.link.stream import LONGEST_RECORD, Stream
from trundle_host.model.entries import COMMAND_NAMES, EVENT_NAMES
from trundle_host.runtimes.cpython import MemoryBoard
from trundle_host.wire import records
from trundle_host.wire.channel import seal, unseal


def greeted_inbox():
    board = MemoryBoard()
    inbox = Inbox(board, board.host, Stream(board, board.host))
    assert requests(inbox, seal(wire.HELLO, 0, b"\0")) == [b""]
    return inbox


def requests(inbox, data, piece=1000):
    """The bodies of the requests that the loop would be given."""
    bodies = []
    for at in range(0, len(data), piece):
        inbox._port.incoming += data[at : at + piece]
        while inbox.receive():
            if inbox.request:
                bodies.append(bytes(inbox.frame[BODY : max(inbox.size, BODY)]))
                inbox.request = 0
    return bodies


def command(sequence, body):
    return seal(wire.COMMAND, 0, bytes([sequence]) + body)


def test_the_frames_in_the_manual():
    assert seal(wire.HELLO, 0, b"\0").hex(" ") == "7e 21 00 00 00 3a c5 7e"
    jog = seal(wire.COMMAND, 0, struct.pack("<B3i", 1, 9, 200_000, 0))
    assert jog.hex(" ") == "7e 24 00 00 01 09 00 00 00 40 0d 7d 23 00 00 00 00 00 dc b7 7e"


@pytest.mark.parametrize("piece", [1, 7, 1000])
def test_all_256_byte_values_arrive_intact_and_ctrl_c_is_never_sent(piece):
    halves = [bytes(range(128)), bytes(range(128, 256)), b"\x03\x7d\x7e" * 80]
    data = b"".join(command(number, body) for number, body in enumerate(halves, 1))
    assert 0x03 not in data
    assert requests(greeted_inbox(), data, piece) == halves


@pytest.mark.parametrize("at", range(0, 110, 9))
def test_40_bytes_lost_in_mid_frame_cost_no_later_frame(at):
    first = command(1, bytes(range(100, 200)))
    inbox = greeted_inbox()
    assert requests(inbox, first[:at] + first[at + 40 :] + command(2, b"next")) == [b"next"]
    assert inbox.bad_frames == 1


def test_no_single_flipped_bit_changes_a_request():
    frame = command(1, b"\x03\x7d\x7e some words")
    for bit in range(8 * len(frame)):
        damaged = bytearray(frame)
        damaged[bit // 8] ^= 1 << bit % 8
        assert requests(greeted_inbox(), bytes(damaged)) in ([], [b"\x03\x7d\x7e some words"])


@pytest.mark.parametrize("tail", [b"\0", bytes(4), seal(wire.ACK, 0)[1:-1]])
def test_a_frame_that_runs_on_into_another_or_into_zeros_is_not_sound(tail):
    assert requests(greeted_inbox(), command(1, b"word")[:-1] + tail + b"\x7e") == []


def test_the_crc_is_the_catalogued_one():
    frame = bytearray(b"123456789" + bytes(2))
    wire.encode(frame, 9, bytearray(30))
    assert frame[9:] == b"\xd6\x4e"


AWKWARD = st.lists(st.sampled_from(b"\x00\x03\x20\x5d\x7d\x7e"), max_size=6).map(bytes)


@given(st.binary(max_size=40) | AWKWARD, st.integers(0, 50), st.integers(0, 2), AWKWARD)
def test_the_host_opens_a_frame_as_the_board_does(body, at, lost, added):
    sound = seal(wire.DATA, 0x7D03, body)[1:-1]
    assert unseal(sound)[wire.HEAD_SIZE :] == body
    damaged = sound[:at] + added + sound[at + lost :]
    for sealed in damaged, sound.replace(b"\x7d", b"\x7d\x7d"), sound + b"\x7d", added:
        frame = bytearray(sealed)
        size = wire.checked_size(frame, wire.unstuff(frame, 0, len(frame), frame, 0, len(frame), 0))
        assert unseal(sealed) == frame[:size]


def test_repeats_and_overtaken_requests_are_dropped_across_the_wrap():
    numbers = [100, 100, 200, 199, 255, 0, 0, 255, 1]
    data = b"".join(command(number, bytes([number])) for number in numbers)
    assert b"".join(requests(greeted_inbox(), data)) == bytes([100, 200, 255, 0, 1])


@given(st.binary(max_size=2000), st.integers(1, 600))
def test_the_parser_recovers_from_any_noise(noise, piece):
    data = noise + b"no end in sight" * 50 + command(1, b"after")
    assert requests(greeted_inbox(), data, piece)[-1] == b"after"


def test_a_board_does_not_answer_the_echo_of_its_own_frames():
    board = MemoryBoard()
    inbox = Inbox(board, board.host, Stream(board, board.host))
    requests(inbox, seal(wire.ACK, 0))
    answer = board.host.take()
    assert answer == seal(wire.STRANGER, 0)
    requests(inbox, answer)
    assert board.host.take() == b""


@given(st.integers(-(2**31), 2**31 - 1))
def test_only_small_ints_get_in(word):
    words, packed = array("i", [0]), struct.pack("<i", word)
    small = -(2**30) <= word < 2**30
    assert wire.read_words(words, 1, packed, 0) == small
    if small:
        back = bytearray(4)
        wire.write_words(back, 0, words, 1)
        assert (words[0], back) == (word, packed)


def test_the_manual_has_every_command_event_and_status_word():
    manual = (Path(__file__).parents[2] / "docs" / "protocol.md").read_text("utf-8")
    for code, words in layouts.COMMANDS.items():
        assert f"| {code} | `{COMMAND_NAMES[code].upper()}` |" in manual
        assert words.removesuffix(" " + FIELDS) in manual
    for code, words in layouts.EVENTS.items():
        assert f"| {code} | `{EVENT_NAMES[code]}` | `{words}` |" in manual
    for family in ("STATE_", "FAULT_", "REFUSED_", "REASON_", "FIX_"):
        assert all(
            f"{code} `{name}`" in " ".join(manual.split())
            for code, name in layouts.names(family).items()
        )
    assert all(f"`{word}`" in manual for word in layouts.STATUS.split())


def test_a_tick_carries_every_input_and_output_of_the_core():
    assert set(records.TICK_WORDS.split()) >= {*layouts.INPUTS.split(), *layouts.OUTPUTS.split()}
    assert struct.calcsize(records.TICK_FORMAT) == wire.TICK_SIZE
    assert wire.TICK_SIZE + 4 * codes.COMMAND_WORDS + outbox.CAPACITY <= LONGEST_RECORD
    assert 1 + len(layouts.COMMANDS[codes.BEGIN].split()) <= codes.COMMAND_WORDS
