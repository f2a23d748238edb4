"""The loop, stepped in this process with a real board's ring and window."""

import random
import struct
from itertools import pairwise

import numpy as np
import pytest

from support.links import CORNER, HOME, Lossy, small_board, whole
from trundle import codes, loop_state, status_codes, stored
from trundle.fixed import LARGEST
from trundle.link import wire
from trundle_host.analysis.replay.verify import verify
from trundle_host.client import FirmwareStopped, LinkError, Pose, Refused, TrundleError, connect
from trundle_host.log import open_log
from trundle_host.settings import load_settings
from trundle_host.wire.channel import Channel, seal
from trundle_host.wire.session import Request, Session


def driving(board, **options):
    robot = connect(board, start=HOME, **options)
    robot.follow([(0, 0), (20, 0)])
    robot.sleep(2.5)
    assert robot.state.v_m_s > 0.9
    return robot


def test_an_unread_port_is_never_written_past_its_room_and_the_robot_brakes():
    board = small_board()
    driving(board)
    written = sum(len(board.exchange(b"")) for _ in range(400))
    assert 0 < written <= board.board.window_bytes
    assert board.loop.core.faults == codes.FAULT_HOST_SILENT
    assert board.controller.speeds == (0, 0)


def test_a_host_that_asks_again_and_again_without_reading_cannot_fill_the_port():
    board = small_board()
    robot = driving(board)
    unread = 0
    board.board.writable = lambda port: unread + len(port.outgoing) < 256
    for _ in range(300):
        unread += len(
            board.exchange(
                seal(wire.RESEND, robot.backend.link.session.channel.offset - 200 & 0xFFFF)
            )
        )
    assert unread == 256


def test_a_slow_port_gets_no_more_than_its_burst_in_a_tick():
    board = small_board()
    board.board.burst_bytes = 110
    sizes, exchange = [], board.exchange
    board.exchange = lambda data: sizes.append(len(answer := exchange(data))) or answer
    robot = driving(board)
    assert 100 < max(sizes) <= 110
    assert robot.health.lost_ticks == 0


def test_a_watcher_does_not_stand_in_for_a_silent_host():
    board = small_board()
    driving(board)
    watcher = connect(board, take_over=False)
    watcher.sleep(1)
    assert watcher.state.faults == ("host_silent",)


@pytest.mark.parametrize("error", [ZeroDivisionError("in the core"), KeyboardInterrupt()])
def test_an_exception_stops_the_motors_first_and_then_tells_the_host(error):
    board = small_board()
    robot = driving(board)
    order = []
    for name in ("host", "motor"):
        port = getattr(board.board, name)
        port.write = lambda *data, w=port.write, name=name: order.append(name) or w(*data)

    def broken_tick(*inputs):
        raise error

    board.loop.core.tick = broken_tick
    with pytest.raises(type(error)), board.loop:
        board.loop.step()
    assert order[:2] == ["motor", "host"]
    board.controller.receive(board.board.motor.take())
    assert board.controller.speeds == (0, 0)
    with pytest.raises(FirmwareStopped, match=f"{type(error).__name__}.*in broken_tick"):
        robot.backend.link.session.take(board.board.host.take())


def test_after_a_reset_the_robot_stands_and_the_host_says_why():
    board = small_board()
    robot = driving(board)
    board.board.reset_cause = status_codes.RESET_WATCHDOG
    board.reset()
    with pytest.raises(LinkError, match=r"restarted \(cause: watchdog\)"):
        robot.sleep(1)
    assert board.controller.speeds == (0, 0)
    assert not connect(board, take_over=False).health.pose_known


@pytest.mark.parametrize(
    ("spoil", "trouble"),
    [
        (lambda data: None, "missing"),
        (lambda data: b"", "damaged"),
        (lambda data: data[:-9], "damaged"),
        (lambda data: data.replace(b"300000", b"800000"), "damaged"),
        (lambda data: data.replace(b"config 1", b"config 2"), "another version"),
        (lambda data: unknown_driver(data), "hardware"),
    ],
)
def test_a_bad_configuration_gives_a_standing_robot_that_says_so(spoil, trouble):
    board = small_board()
    board.config_file = spoil(board.config_file)
    board.reset()
    robot = connect(board, take_over=False)
    assert trouble in robot.health.trouble
    with pytest.raises(Refused, match="no usable configuration"):
        robot.jog(0.2, 0)
    with pytest.raises(TrundleError, match=f"stands still.*{trouble}.*trundle flash"):
        connect(board)
    assert board.controller.moving_frames == 0


def unknown_driver(data):
    file = stored.decode(data)
    file.driver = "steam"
    return file.encode()


def test_a_60_ms_tick_is_measured_and_counted(tmp_path):
    board = small_board()
    with driving(board, log=tmp_path / "run.mcap") as robot:
        board.period_us = 60_000
        robot.sleep(0.06)
        board.period_us = 10_000
        robot.sleep(1.1)
        assert (robot.health.overruns, robot.state.faults) == (1, ())
    ticks = whole(tmp_path / "run.mcap").ticks
    gaps_us, steps_um = np.diff(ticks["now_us"]), np.diff(ticks["x_um"])
    assert sorted(set(gaps_us)) == [10_000, 60_000]
    assert steps_um[gaps_us.argmax()] == pytest.approx(60_000, abs=500)


def test_run_keeps_its_rate_and_does_not_race_after_a_late_tick():
    simulation = small_board(clock_us=LARGEST - 30_000)
    board, timed = simulation.board, simulation.loop
    board.sleep_us = lambda span: setattr(board, "clock_us", board.clock_us + span & LARGEST)
    stamps = []
    for tick in range(8):
        timed.wait()
        timed.tick()
        stamps.append(timed.now_us)
        board.sleep_us(35_000 if tick == 4 else 1500)
    gaps = [(after - before) & LARGEST for before, after in pairwise(stamps)]
    assert gaps == [10_000] * 4 + [35_000] + [10_000] * 2


def test_a_moving_robot_refuses_a_new_core_and_a_replay(tmp_path):
    board = small_board()
    robot = driving(board)
    (log := tmp_path / "earlier.mcap").write_bytes(b"kept")
    with pytest.raises(Refused, match="moving"):
        robot.begin(log=log)
    assert log.read_bytes() == b"kept"
    assert (
        robot.backend.link.session.ask(Request(wire.REPLAY, bytes(14))).refusal
        == codes.REFUSED_MOVING
    )
    assert robot.state.v_m_s > 0.9


def test_a_core_that_does_not_fit_leaves_the_old_one(monkeypatch):
    board = small_board()
    robot = connect(board, start=Pose(1, 2, 0.5))
    core = loop_state.Core

    def small_heap(config, *rest):
        if config.queue_nodes > 32:
            raise MemoryError
        return core(config, *rest)

    monkeypatch.setattr(loop_state, "Core", small_heap)
    with pytest.raises(Refused, match="too little memory"):
        robot.begin(load_settings(None, ["loop.queue_nodes=64"]).config(), HOME)
    robot.sleep(0.1)
    assert robot.state.pose == (1, 2, 0.5)


def test_a_heap_that_is_full_only_at_the_first_attempt_takes_the_new_core(monkeypatch):
    robot = connect(small_board(), start=Pose(1, 2, 0.5))
    core, failures = loop_state.Core, [MemoryError]

    def full_once(*arguments):
        if failures:
            raise failures.pop()
        return core(*arguments)

    monkeypatch.setattr(loop_state, "Core", full_once)
    robot.begin(start=HOME)
    robot.sleep(0.1)
    assert robot.state.pose == HOME


def test_the_second_drive_of_a_boot_replays_with_its_pose_and_faults(tmp_path):
    board = small_board(clock_us=LARGEST - 9_000_000)
    with connect(board, start=HOME) as robot:
        robot.follow(CORNER)
        robot.wait()
        robot.emergency_stop()
    with connect(board, log=tmp_path / "second.mcap") as robot:
        assert robot.state.faults == ("emergency_stop",)
        robot.clear()
        robot.follow([(1, 1), (1, 3)])
        robot.wait()
    run = whole(tmp_path / "second.mcap")
    assert run.commands[0].words["faults"] == codes.FAULT_EMERGENCY_STOP | 1 << codes.SHIFT_STOPS
    assert run.commands[0].words["y_um"] == pytest.approx(1e6, abs=3000)
    assert run.ticks["now_us"][-1] < run.ticks["now_us"][0]
    assert run.t_s[1:] - run.t_s[:-1] == pytest.approx(0.01)
    assert verify(open_log(tmp_path / "second.mcap"), "cpython").identical


@pytest.mark.parametrize("version", [1, 3])
def test_another_protocol_version_is_named_by_both_ends(version):
    board = small_board()
    assert board.exchange(seal(wire.HELLO, 0, b"\0", version)) == seal(wire.STRANGER, 0)
    with pytest.raises(LinkError) as caught:
        Channel("COM3", 0).receive(seal(wire.STRANGER, 0, version=version))
    assert str(caught.value) == (
        f"COM3: the board speaks protocol {version}, and this Trundle speaks 2; run `trundle flash`"
    )


def test_the_led_tells_standing_from_moving_from_faulted():
    board = small_board()

    def share_lit(robot):
        return sum(board.board.lit for _ in zip(range(200), robot.states(), strict=False)) / 200

    robot = connect(board, start=HOME)
    assert share_lit(robot) == pytest.approx(1 / 8, abs=0.02)
    robot = driving(board)
    assert share_lit(robot) == 1
    robot.emergency_stop()
    assert share_lit(robot) == pytest.approx(1 / 2, abs=0.07)


def test_every_well_sealed_request_is_answered_and_none_ends_the_loop():
    board = small_board()
    session = Session(Lossy(board))
    session.greet()
    chance = random.Random(1)
    edges = [0, 1, -1, 2, 1000, 10**6, LARGEST, -LARGEST, -(2**30), 2**30, -(2**31)]
    refusals = set()
    for _ in range(1500):
        code = chance.choice([*range(-1, 17), wire.QUERY, wire.SET_ORIGIN])
        count = chance.choice([0, 1, 2, 3, 5, 9, 11, 60])
        body = struct.pack(f"<{count + 1}i", code, *chance.choices(edges, k=count))
        refusals.add(
            session.ask(Request(wire.COMMAND, body + bytes(chance.random() < 0.05))).refusal
        )
    assert {codes.ACCEPTED, codes.REFUSED_MALFORMED, codes.REFUSED_OUT_OF_RANGE} <= refusals
