"""Every parser, fed nonsense under a cap on time and memory."""

import json
import struct
import subprocess
import sys
from pathlib import Path

import pytest

from support.board_fuzzer import Fuzzer
from support.links import small_board
from support.scripts import MICROPYTHONS
from support.taped import played_on
from trundle import codes, layouts
from trundle.link import wire
from trundle_host.wire.channel import seal
from trundle_host.wire.session import Request, Session

# The number of seeds for each target of each fuzzer.
QUICK = {
    "file": {"text": 1000},
    "format": {"bag": 12, "occupancy_map": 100, "saved_history": 60},
    "parser": {"host_link": 50, "configuration": 100, "log": 50},
    "document": {
        "layout": 50,
        **dict.fromkeys(["order", "service_call", "console_call", "saved_route", "checkpoint"], 25),
    },
}
FULL = {
    "file": {"text": 100_000},
    "format": dict.fromkeys([*QUICK["format"], "tum_on_a_board"], 3000) | {"export": 500},
    "parser": dict.fromkeys(QUICK["parser"], 10_000),
    "document": dict.fromkeys(QUICK["document"], 5000),
}


def sizes(quick, full):
    return [quick, pytest.param(full, marks=pytest.mark.soak)]


@pytest.mark.parametrize(
    ("fuzzer", "counts"),
    [
        *QUICK.items(),
        *(
            pytest.param(fuzzer, {target: count}, marks=pytest.mark.soak, id=target)
            for fuzzer, counts in FULL.items()
            for target, count in counts.items()
        ),
    ],
)
@pytest.mark.long
def test_nonsense_is_read_or_refused_in_one_line(tmp_path, fuzzer, counts):
    if fuzzer == "format":
        pytest.importorskip("rosbags", reason="needs the bags extra")
    asked = [f"{target}:0:{count}" for target, count in counts.items()]
    command = [sys.executable, "-m", f"support.{fuzzer}_fuzzer", tmp_path, *asked]
    lines = subprocess.check_output(command, cwd=Path(__file__).parents[1]).splitlines()
    for (target, count), outcomes in zip(counts.items(), map(json.loads, lines), strict=True):
        assert outcomes["failed"] == [], target
        assert min(outcomes["read"], outcomes["refused"]) > count / 50, target


@pytest.mark.parametrize("count", sizes(30, 3000))
def test_nothing_that_a_host_sends_ends_the_loop_or_breaks_a_limit(count):
    unmet, moving_ticks = set(layouts.names("REFUSED_")), 0
    for seed in range(count + 100):
        if seed >= count and not unmet:
            break
        board = Fuzzer(seed).run()
        unmet -= board.refusals
        moving_ticks += board.moving_ticks
    assert not unmet
    assert moving_ticks > 50 * seed


@pytest.mark.parametrize(
    ("kind", "count"),
    [("unix", 1), *(pytest.param(kind, 100, marks=pytest.mark.soak) for kind in MICROPYTHONS)],
)
def test_nor_does_it_allocate_or_overflow_31_bits(kind, count):
    for first in range(0, count, 20):
        boards = [Fuzzer(seed).run() for seed in range(first, min(first + 20, count))]
        # Not the host's bytes: NumPy answers some queries that ulab, or nothing, answers there.
        to_motors = [to_motor for _, to_motor in played_on(kind, boards)]
        assert to_motors == [board.digests()[1] for board in boards]


@pytest.mark.parametrize("inputs", [(-1, 0, 0), (0, -1, 0), (0, 0, -1)])
def test_a_replayed_time_or_count_below_zero_is_refused(inputs):
    session = Session(small_board())
    session.greet()
    request = session.ask(Request(wire.REPLAY, struct.pack("<BB3i", 0, 0, *inputs)))
    assert request.refusal == codes.REFUSED_OUT_OF_RANGE


def test_frames_that_run_together_or_gain_a_zero_fail_the_crc():
    for offset in range(300):
        frame = seal(wire.ACK, offset)[1:-1]
        for wrong in (frame + frame, frame + b"\0", b"\0" + frame, frame[:-1]):
            plain = bytearray(len(wrong))
            size = wire.unstuff(plain, 0, len(wrong), wrong, 0, len(wrong), 0)
            assert not wire.checked_size(plain, size)
