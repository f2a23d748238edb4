"""Stops that hold, and calls that are atomic, on a board that the client has to itself."""

import errno
import math
import threading
import time
from itertools import pairwise

import pytest

from benchmarks.unpaced import Unpaced
from support.links import CORNER, HOME, Lossy, small_board, whole
from support.served import until
from trundle import codes
from trundle_host.client import (
    Arrived,
    Faulted,
    FixJudged,
    LinkError,
    Node,
    NodePassed,
    Pose,
    Refused,
    TrundleError,
    connect,
)
from trundle_host.driving.simulation import drive_route
from trundle_host.log import LogWriter, open_log
from trundle_host.model import route_state
from trundle_host.runtimes.paced import Paced

BRISK = ("limits.accel_m_s2=2", "limits.brake_m_s2=2", "loop.rate_hz=50", "loop.queue_nodes=8")
LINE = [(0, 0), (0.5, 0)]
STOPS = ("pause", "protective_stop")


@pytest.fixture
def board():
    return small_board(*BRISK)


@pytest.fixture
def robot(board):
    with connect(board, start=HOME) as robot:
        yield robot


def stands(robot, board):
    before = board.controller.moving_frames
    robot.sleep(1)
    return board.controller.moving_frames == before


def at_once(*calls):
    """Each in a thread of its own. Returns what each raised, or None."""
    errors, barrier = [None] * len(calls), threading.Barrier(len(calls))

    def run(index):
        barrier.wait()
        try:
            calls[index]()
        except TrundleError as error:
            errors[index] = error

    threads = [threading.Thread(target=run, args=(index,)) for index in range(len(calls))]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return errors


def on_board(path):
    """The y of each node that the board was last left with."""
    nodes = []
    run = whole(path)
    refused = {event.tick for event in run.events if event.name == "refused"}
    for command in (each for each in run.commands if each.tick not in refused):
        if command.name == "node":
            nodes.append(command.words["y_um"] / 1e6)
        elif command.name in ("route", "replace"):
            del nodes[command.words.get("after", -1) + 1 :]
    return nodes


class Unplugged(Lossy):
    gone = False

    def exchange(self, data):
        if self.gone:
            raise LinkError("port: has gone")
        return super().exchange(data)


@pytest.mark.parametrize("stop", STOPS)
def test_neither_a_new_route_nor_a_new_connection_ends_a_stop(board, stop):
    with connect(board, start=HOME) as robot:
        getattr(robot, stop)()
        robot.follow(LINE)
        assert stands(robot, board)
    with connect(board, start=HOME) as robot:
        robot.follow(LINE)
        with pytest.raises(TimeoutError, match="a stop holds"):
            robot.wait(1)
        assert (board.controller.moving_frames, robot.state.held) == (0, (stop,))
        robot.resume()
        assert robot.wait().node == "1"


@pytest.mark.parametrize("stop", [*STOPS, "emergency_stop"])
@pytest.mark.parametrize("ticks", range(5))
def test_a_stop_at_any_tick_of_another_threads_follow_holds(board, stop, ticks):
    gate = threading.Semaphore(1000)
    step = board.step
    board.step = lambda *inputs: gate.acquire() and step(*inputs)
    with connect(Unpaced(board, math.inf), start=HOME) as robot:
        while gate.acquire(blocking=False):
            pass
        calls = [lambda: robot.follow([(0, 0), (1, 0), (9, 0)]), getattr(robot, stop)]
        threads = [threading.Thread(target=at_once, args=(call,)) for call in calls]
        threads[0].start()
        for _ in range(ticks):
            time.sleep(0.002)
            gate.release()
        threads[1].start()
        time.sleep(0.002)
        board.step = step
        gate.release()
        for thread in threads:
            thread.join()
        robot.wait_for_rest()
        assert stands(robot, board)


def test_a_pause_on_arrival_holds_an_extension(robot, board):
    robot.follow(LINE)
    robot.wait()
    robot.pause()
    robot.extend([(1, 0)])
    assert stands(robot, board)
    robot.resume()
    assert robot.wait().node == "2"


def test_a_resume_or_clear_that_a_stop_has_overtaken_is_refused(robot, board):
    robot.follow(LINE, go=False)
    robot.pause()
    decided = robot.state.stops
    board.pins = codes.PROTECTIVE_PIN
    robot.sleep(0.1)
    board.pins = 0
    with pytest.raises(Refused, match="a stop came after"):
        robot.resume(decided)
    robot.emergency_stop()
    with pytest.raises(Refused, match="a stop came after"):
        robot.clear(decided)
    assert stands(robot, board)


def test_closing_brakes_at_once_while_another_thread_jogs(board):
    robot = connect(Unpaced(board, math.inf, 0.0005), start=HOME)
    asked = []
    step = board.step
    board.step = lambda *inputs: (
        asked.append((robot.backend.caller.closed, board.loop.core.v_um_s)) or step(*inputs)
    )

    def jog():
        while True:
            robot.jog(1, 0)

    def close():
        until(lambda: robot.state.v_m_s == 1)
        robot.close()

    errors = at_once(jog, close)
    assert (type(errors[0]), errors[1]) == (LinkError, None)
    assert (board.loop.core.at_rest, board.loop.core.faults) == (True, 0)
    assert sum(v_um_s * 0.02e-6 for closed, v_um_s in asked if closed) < 0.25 + 0.15  # v² / 2a


def test_closing_cuts_the_motors_in_bounded_time_if_the_board_does_not_answer(board):
    line = Lossy(board)
    robot = connect(line, start=HOME)
    robot.follow([(0, 0), (50, 0)])
    robot.sleep(1)
    line.cut, closed_s = "down", board.now()
    robot.close()
    assert board.now() - closed_s < 2.1
    assert board.controller.speeds == (0, 0)


@pytest.mark.parametrize("call", [lambda r: r.follow(LINE), lambda r: r.jog(0.2, 0)])
def test_with_the_logs_disk_full_nothing_moves_until_a_resume(board, tmp_path, monkeypatch, call):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    with connect(board, start=HOME, log=tmp_path / "run.mcap") as robot:
        monkeypatch.setattr(LogWriter, "_add", full)
        with pytest.raises(TrundleError, match="no space left"):
            robot.sleep(1)
        with pytest.raises(TrundleError, match="no space left"):
            call(robot)
        assert (stands(robot, board), robot.route) == (True, [])
        robot.resume()
        call(robot)
        assert not stands(robot, board)


@pytest.mark.parametrize("call", ["follow", "replace"])
def test_of_two_routes_at_once_the_board_gets_one_whole(tmp_path, call):
    board = small_board("loop.rate_hz=50")
    routes = [[(0.9 + step / 4, y_m) for step in range(10)] for y_m in (0.25, -0.25)]
    with connect(Unpaced(board, math.inf), start=HOME, log=tmp_path / "run.mcap") as robot:
        robot.follow([(0.5, 0), (9, 0)], go=False)
        give = {
            "follow": lambda r: robot.follow(r, go=False),
            "replace": lambda r: robot.replace(0, r),
        }
        assert at_once(*(lambda r=r: give[call](r) for r in routes)) == [None, None]
        robot.sleep(1)
        told = [node.y for node in robot.route]
    assert told[-10:] in ([0.25] * 10, [-0.25] * 10)
    assert on_board(tmp_path / "run.mcap") == told


def test_a_call_that_raises_leaves_the_route_as_it_was(robot):
    robot.follow([Node(step / 2, 0, f"n{step}") for step in range(12)])
    robot.sleep(1.5)
    for call in (
        lambda: robot.follow(CORNER),
        lambda: robot.extend([(7, 0), (math.nan, 0)]),
        lambda: robot.replace("n9", [(7, 0), (900, 0)]),
        lambda: robot.replace("n0", CORNER),
        lambda: robot.jog(0.1, 0),
        lambda: robot.extend([(7, 0), "dock"]),
    ):
        with pytest.raises(TrundleError):
            call()
    assert robot.wait().node == "n11"


def test_a_client_that_connects_in_mid_route_adopts_it(board):
    connect(board, start=HOME).follow([(step / 2, 0) for step in range(7)])
    for _ in range(100):
        board.exchange(b"")  # that client is dead
    with connect(board, take_over=False) as robot:
        state = robot.state
        assert state.faults == ("host_silent",)
        assert state.distance_left_m == pytest.approx(3 - state.pose.x_m, abs=0.001)
        assert [node.x for node in robot.route] == [
            step / 2 for step in range(state.last_index + 1, 7)
        ]
        robot.clear()
        robot.resume()
        robot.extend([(3.5, 0)])
        passed = [event.index for event in robot.events() if isinstance(event, NodePassed)]
        assert passed == list(range(state.last_index + 1, 8))
        assert robot.wait().node == "7"


@pytest.mark.parametrize("gone_ticks", [2, 100])
def test_it_reconnects_moves_nothing_and_keeps_its_route_and_its_log(board, tmp_path, gone_ticks):
    line = Unplugged(board)
    with connect(line, start=HOME, log=tmp_path / "run.mcap") as robot:
        robot.follow([Node(step / 4, 0, f"n{step}") for step in range(20)])
        robot.sleep(1)
        line.gone = True
        with pytest.raises(LinkError, match="has gone"):
            robot.wait()
        assert not robot.connected
        for _ in range(gone_ticks):
            board.exchange(b"")
        line.gone = False
        robot.wait_for_rest()
        robot.clear()
        assert stands(robot, board)
        robot.resume()
        passed = [event.node for event in robot.events() if isinstance(event, NodePassed)]
        assert passed == [f"n{step}" for step in range(20)]
    chunks = list(open_log(tmp_path / "run.mcap").chunks())
    assert sum(chunk.lost for chunk in chunks) >= gone_ticks
    assert chunks[-1].t_s[-1] == pytest.approx((chunks[-1].end_tick - 1) / 50)


def test_a_stop_survives_a_failed_link_and_a_reset_and_so_do_the_runs_settings(board):
    line = Unplugged(board)
    settings = small_board(*BRISK, "limits.speed_m_s=0.25").loop.core.config
    with connect(line, take_over=False) as robot:
        robot.begin(settings, HOME)
        line.gone = True
        with pytest.raises(LinkError):
            robot.protective_stop()
        line.gone = False
        robot.sleep(0.2)
        assert robot.state.held == ("protective_stop",)
        board.reset()
        with pytest.raises(LinkError, match="restarted"):
            robot.sleep(1)
        with pytest.raises(TrundleError, match="no pose since it was reset"):
            robot.follow(LINE)
        robot.set_pose(HOME)
        robot.follow(LINE)
        assert (stands(robot, board), board.loop.core.config.speed_um_s) == (True, 250_000)


def test_a_number_never_means_the_wrong_node_in_silence(robot):
    robot.follow([Node(step / 2, 0, step + 2) for step in range(6)], go=False)
    with pytest.raises(TrundleError, match=r'4 is the id of the node at index 2.*"4"'):
        robot.replace(4, [])
    robot.replace("4", [])
    assert [node.id for node in robot.route] == ["2", "3", "4"]


def test_a_route_cut_at_the_last_node_sent_does_not_stop_early():
    with connect(small_board("loop.queue_nodes=4"), start=HOME) as robot:
        robot.follow([(step, 0) for step in range(9)], go=False)
        robot.replace(3, [])
        robot.resume()
        moving = [s.v_m_s > 0 for s, _ in zip(robot.states(), range(800), strict=False)]
        assert robot.wait().node == "3"
    assert sum(a and not b for a, b in pairwise(moving)) == 1


def test_a_pose_as_a_node_keeps_its_heading(robot):
    robot.follow([Pose(1, 0, math.pi / 2)])
    robot.wait()
    assert robot.state.pose == pytest.approx((1, 0, math.pi / 2), abs=0.02)


def test_the_heading_error_is_the_robots_less_the_goals_whoever_reckons_it(board):
    with connect(board, start=HOME) as robot:
        robot.follow([Node(0.3, 0)])
        last = next(state for state in robot.states() if state.pose.x_m > 0.2 and not state.v_m_s)
        robot.fix(Pose(*last.pose[:2], 0.004), robot.now(), 1)
        assert robot.wait().error_rad == pytest.approx(0.004, abs=0.001)
        robot.follow([Node(0.6, 0, heading_deg=0)])
        robot.wait()
        robot.fix(Pose(*robot.state.pose[:2], 0.004), robot.now(), 1)
        robot.sleep(0.5)
    with connect(board, take_over=False) as late:  # which has missed the board's own event
        assert late.wait().error_rad == pytest.approx(0.004, abs=0.001)


def test_a_route_whose_end_died_with_its_client_is_not_extended_across_the_gap(board, caplog):
    connect(board, start=HOME).follow([(step / 2, 0) for step in range(20)], go=False)
    with connect(board, take_over=False) as robot:
        with pytest.raises(TrundleError, match="never sent the end"):
            robot.extend([(9.5, 3)])
        assert "now ends at node 7" in caplog.text
        robot.replace(7, [(4, 0)])
        robot.resume()
        assert robot.wait().node == "8"


def test_nor_is_it_once_the_board_has_stopped_waiting_for_that_end(board):
    connect(board, start=HOME).follow([(step / 10, 0) for step in range(20)], go=False)
    with connect(board, take_over=False) as robot:
        robot.resume()
        assert robot.wait().node == "7"
    with connect(board, take_over=False) as robot:
        with pytest.raises(TrundleError, match="never sent the end"):
            robot.extend([(1.9, 3)])
        assert robot.state.at_rest


@pytest.mark.parametrize("step_s", [200, -60, 4000])
def test_nothing_notices_a_step_of_the_hosts_clock(monkeypatch, step_s):
    unix, events, stamps = time.time, [], []
    patient = small_board(*BRISK, "safety.host_timeout_s=5")
    with connect(Paced(patient), start=HOME) as robot:

        def step_once():
            if not stamps:
                stamps.append(robot.state)
                monkeypatch.setattr(time, "time", lambda: unix() + step_s)
                robot.fix(stamps[0].pose, stamps[0].time_s)  # stamped before the step

        outcome = drive_route(robot, [Node(0.1, 0)], events.append, step_once)
        assert robot.state.time_s - unix() == pytest.approx(step_s, abs=30)
    assert (bool(outcome.arrived), 0 < outcome.duration_s < 30) == (True, True)
    assert [event.status for event in events if isinstance(event, FixJudged)] == ["accepted"]


def test_each_reader_gets_each_event_once(robot):
    own = robot.reader()
    robot.follow(LINE)
    first = robot.wait()
    robot.extend([(1, 0)])
    events = list(robot.events())
    assert [event.node for event in events if isinstance(event, Arrived)] == ["2"]
    assert [event.node for event in events if isinstance(event, NodePassed)] == ["0", "1", "2"]
    assert (robot.poll(), list(robot.events())) == ([], [])
    assert [event for event in own.poll() if isinstance(event, Arrived)] == [first, events[-1]]

    robot.follow([(1, 0), (1.5, 0)])
    seen = [[], []]
    at_once(*(lambda mine=mine: mine.extend(robot.events()) for mine in seen))
    assert seen[0] == seen[1] == robot.poll()
    assert [type(event) for event in seen[0]] == [NodePassed, NodePassed, Arrived]


def test_a_refusal_names_its_real_cause(robot, board):
    with pytest.raises(TrundleError, match=r"at least 0\.001 m/s, not 0"):
        robot.limit_speed(0)
    robot.protective_stop()
    with pytest.raises(Refused, match="a protective stop holds until `resume`"):
        robot.jog(0.1, 0)
    board.pins = codes.PROTECTIVE_PIN
    robot.sleep(0.1)
    with pytest.raises(Refused, match="protective stop input is still active"):
        robot.resume()
    board.pins = 0
    robot.resume()
    robot.follow([(0, 0), (0.2, 0), (5, 0)])
    robot.sleep(1)
    with pytest.raises(Refused, match="node 1 has been passed"):
        robot.replace(1, [])
    robot.emergency_stop()
    with pytest.raises(Faulted, match="emergency_stop"):
        robot.jog(0.1, 0)


@pytest.mark.parametrize("name", ["sigma_m", "sigma_rad"])
@pytest.mark.parametrize("sigma", [math.nan, -0.01, 1e3, math.inf])
def test_an_absurd_sigma_is_refused_by_name(robot, name, sigma):
    with pytest.raises(TrundleError, match=f"{name} must be from 0 to"):
        robot.fix(HOME, robot.now(), **{name: sigma})


def test_the_log_keeps_each_fix_as_it_was_given(board, tmp_path):
    with connect(board, start=HOME, log=tmp_path / "run.mcap") as robot:
        robot.fix(HOME, robot.now())
        robot.fix(HOME, robot.now(), sigma_m=0.02, sigma_rad=0.01)
        robot.fix(HOME, robot.now(), 0.5)
        robot.sleep(0.2)
    fixes = [each.words for each in whole(tmp_path / "run.mcap").commands if each.name == "fix"]
    unset = codes.UNSET
    assert [(fix["weight_q"], fix["sigma_um"], fix["sigma_urad"]) for fix in fixes] == [
        (unset, unset, unset),
        (unset, 20_000, 10_000),
        (1 << 28, unset, unset),
    ]


def test_the_state_tells_the_progress_along_the_route(robot):
    assert robot.state.distance_left_m is None
    robot.follow([Node(0, 0, "A"), Node(2, 0, "B"), Node(2, 1, "C")])
    states = []
    for state in robot.states():
        states.append(state)
        if state.activity == "arrived":
            break
    legs = dict.fromkeys((state.last_node, state.next_node) for state in states)
    assert list(legs)[-3:] == [("A", "B"), ("B", "C"), ("C", None)]
    left_m = [state.distance_left_m for state in states]
    assert (left_m[0], left_m[-1]) == (pytest.approx(3, abs=0.02), 0)
    assert all(b <= a + 0.002 for a, b in pairwise(left_m))


def test_a_route_that_is_extended_for_ever_holds_a_bounded_number_of_nodes(robot, monkeypatch):
    monkeypatch.setattr(route_state, "KEPT_BEHIND", 32)
    robot.follow([(0, 0)])
    for lap in range(route_state.KEPT_BEHIND):
        robot.extend([((4 * lap + step) / 50, 0) for step in range(1, 5)])
        while len(robot.route) > 8:
            robot.sleep(0.02)
    assert robot.wait().node == str(4 * route_state.KEPT_BEHIND)
    route = robot.backend.owner.dispatcher.route
    assert max(len(route.nodes), len(route.legs)) < 2.1 * route_state.KEPT_BEHIND
    with pytest.raises(Refused, match="has been passed"):
        robot.replace(3, [])
