"""The host link over a bad line."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.links import CORNER, HOME, Lossy, small_board, whole
from trundle import codes
from trundle.link import wire
from trundle_host.analysis.replay.rerun import rerun
from trundle_host.analysis.replay.verify import verify
from trundle_host.client import Faulted, LinkError, NodePassed, connect
from trundle_host.log import open_log
from trundle_host.wire.channel import Channel, seal
from trundle_host.wire.clock import WRAP_US, BoardClock
from trundle_host.wire.session import Request, Session

ZIGZAG = [(step * 0.3, step % 2 * 0.05) for step in range(16)]


@pytest.mark.parametrize(("share", "seed"), [(0.01, 0), (0.01, 1), (0.01, 2), (0.1, 3)])
def test_with_frames_lost_the_route_completes_once_and_replays(tmp_path, share, seed):
    line = Lossy(small_board("loop.queue_nodes=8"), share, seed)
    with connect(line, start=HOME, log=tmp_path / "run.mcap") as robot:
        robot.follow(ZIGZAG)
        passed = [event.index for event in robot.events() if isinstance(event, NodePassed)]
        assert robot.wait().node == "15"
    assert line.harmed >= 5
    assert passed == list(range(16))
    nodes = [c.words["index"] for c in whole(tmp_path / "run.mcap").commands if c.name == "node"]
    assert nodes == list(range(16))
    assert verify(open_log(tmp_path / "run.mcap"), "cpython").identical


def test_after_a_long_hole_replay_says_where_it_can_no_longer_verify(tmp_path, cli):
    line = Lossy(small_board("loop.queue_nodes=8"))
    with connect(line, start=HOME, log=tmp_path / "run.mcap") as robot:
        robot.follow(ZIGZAG)
        robot.sleep(1)
        line.cut = "down"
        robot.sleep(3)
        line.cut = ""
        assert robot.wait(60).node == "15"
        lost = robot.health.lost_ticks
    chunks = list(open_log(tmp_path / "run.mcap").chunks())
    assert sum(chunk.lost for chunk in chunks) == lost > 150
    assert chunks[-1].t_s[-1] == pytest.approx((chunks[-1].end_tick - 1) / 100)
    result = cli("replay", tmp_path / "run.mcap", "--on", "cpython")
    assert result.code == 1
    assert f"Cannot verify from tick {chunks[0].end_tick}" in result.out
    assert "Identical" not in result.out
    assert "Differs" not in result.out


def test_an_arrival_that_fell_into_a_hole_is_still_reported(tmp_path):
    line = Lossy(small_board())
    with connect(line, start=HOME, log=tmp_path / "run.mcap") as robot:
        robot.follow([(step / 20, 0) for step in range(30)])
        line.cut = "down"
        robot.sleep(4.5)
        line.cut = ""
        assert [e.index for e in robot.events() if isinstance(e, NodePassed)] == list(range(30))
        assert robot.wait().error_m < 0.003
    chunks = open_log(tmp_path / "run.mcap").chunks()
    assert "arrived" not in [event.name for chunk in chunks for event in chunk.events]


def test_a_fault_inside_a_hole_is_still_in_the_log(tmp_path):
    line = Lossy(small_board("safety.host_timeout_s=2"))
    with connect(line, start=HOME, log=tmp_path / "run.mcap") as robot:
        robot.follow([(0, 0), (20, 0)])
        line.cut = "up down"
        robot.sleep(4)
        line.cut = ""
        with pytest.raises(Faulted, match="host_silent"):
            robot.wait()
    chunks = open_log(tmp_path / "run.mcap").chunks()
    (chunk,) = [c for c in chunks if any(event.name == "fault" for event in c.events)]
    assert chunk.lost


def test_a_stop_overtakes_a_request_that_is_lost_and_that_is_then_applied_once():
    line = Lossy(small_board())
    session = Session(line)
    session.greet()
    order = []
    session.on_record = lambda record, request: request and order.append(request)
    line.cut = "up"
    route = session.submit(Request.command([codes.ROUTE]))
    session.pump()
    line.cut = ""
    stop = session.submit(Request.command([codes.EMERGENCY_STOP]))
    session.pump()
    assert line.runtime.loop.core.faults == codes.FAULT_EMERGENCY_STOP
    for _ in range(50):
        session.pump()
    assert order == [stop, route]


def test_a_stop_gets_through_when_the_board_cannot_be_heard():
    line = Lossy(small_board())
    robot = connect(line, start=HOME)
    robot.follow([(0, 0), (20, 0)])
    line.cut = "down"
    robot.backend.link.session.submit(Request.command([codes.LIMIT_SPEED, 500_000]))
    robot.sleep(2)
    with pytest.raises(LinkError, match="said nothing"):
        robot.emergency_stop()
    assert line.runtime.loop.core.faults == codes.FAULT_EMERGENCY_STOP


def test_replay_on_a_board_with_frames_lost_is_identical_and_leaves_it_as_it_was(tmp_path):
    with connect("cpython", start=HOME, log=tmp_path / "run.mcap") as robot:
        robot.follow(CORNER)
        robot.wait()
    board = small_board("robot.track_m=0.5")
    connect(board, start=(3, 4, 1)).close()
    recorded = whole(tmp_path / "run.mcap")
    (replayed,) = rerun(Lossy(board, 0.03), [recorded])
    assert (replayed.ticks == recorded.ticks).all()
    assert replayed.events == recorded.events
    assert board.controller.moving_frames == 0 < board.controller.speed_frames
    assert connect(board, take_over=False).state.pose == (3, 4, 1)
    assert board.loop.core.config.track_um == 500_000


@given(st.binary(max_size=500))
def test_the_host_finds_the_stream_after_any_noise(noise):
    record = bytes([8, 0, wire.RECORD_REPLY, 0, 1, 2, 3, 4])
    assert Channel("port", 9).receive(noise + seal(wire.DATA, 9, record)) == [record]


def test_the_clocks_are_matched_through_jitter_drift_and_a_wrap():
    clock, chance = BoardClock(), random.Random(0)

    def stamp_us(host_s):
        return round((host_s - 100) * (1 + 100e-6) * 1e6 - 20e6) % WRAP_US

    for tick in range(6000):
        host_s = 100 + tick / 100
        clock.observe(stamp_us(host_s), host_s + 0.0005 + chance.expovariate(1 / 0.01))
        if tick > 400:
            assert clock.host_s(stamp_us(host_s - 0.3)) == pytest.approx(host_s - 0.3, abs=0.0015)
            assert clock.stamp_us(clock.host_s(stamp_us(host_s))) == stamp_us(host_s)


def test_a_hole_longer_than_the_clock_can_show_keeps_its_length():
    clock = BoardClock()
    clock.observe(5, 0.0)
    clock.skip(3000.4)
    clock.observe((5 + 3_000_000_000) % WRAP_US, 3000.0)
    assert clock.board_us == 3_000_000_005
