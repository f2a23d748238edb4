"""No restart, reconnection or take-over makes the robot less cautious in silence."""

import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from support.floors import RECTANGLE
from support.links import HOME, small_board
from support.served import serving, until
from trundle_host.analysis.replay.verify import verify
from trundle_host.client import Edge, Faulted, LinkError, Node, Pose, Refused, connect
from trundle_host.client.remote.address import Address
from trundle_host.log import open_log
from trundle_host.settings import load_settings

QUICK = "loop.rate_hz=50"
CAREFUL = load_settings(None, [QUICK, "limits.speed_m_s=0.3", *RECTANGLE])
AT_A_HOLD = [Node(0, 0), Node(0.3, 0, "station", hold=True), Node(0.6, 0, "goal")]


def top_speed_m_s(robot):
    x_m = robot.state.pose.x_m
    robot.follow([(x_m, 0), (x_m + 0.6, 0)])
    speeds = [0]
    while robot.state.activity != "arrived":
        robot.sleep(0.05)
        speeds.append(robot.state.v_m_s)
    return max(speeds)


def kill(robot):
    """As a process that dies: nothing more is sent."""
    robot.backend.link.close()


@pytest.fixture
def service(tmp_path, monkeypatch):
    """Call it to start a service, or to replace the one that runs."""
    with ExitStack() as running, tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("XDG_RUNTIME_DIR", folder)
        address = Address("unix", Path(folder, "robot"))

        def start(board, *clients, pose=None):
            running.close()
            for client in clients:
                until(lambda client=client: not client.connected)
            running.enter_context(serving(tmp_path, board, address=address, start=pose, real=True))
            for client in clients:
                until(lambda client=client: client.connected)
            return str(address)

        yield start
        running.close()


@pytest.mark.parametrize("with_the_board", [False, True])
def test_settings_and_limits_outlive_the_service(service, with_the_board):
    board = small_board(QUICK)
    with connect(service(board), CAREFUL, start=HOME) as robot:
        robot.limit_speed(0.2)
        robot.limit_acceleration(0.3)
        if with_the_board:
            service(small_board(QUICK), robot, pose=HOME)
        else:
            service(board, robot)
        assert top_speed_m_s(robot) == pytest.approx(0.2)
        assert (robot.config.width_um, robot.health.accel_m_s2) == (600_000, 0.3)


@pytest.mark.parametrize("with_the_board", [False, True])
def test_an_old_resume_ends_no_stop_that_came_after_a_restart(service, with_the_board):
    board = small_board(QUICK)
    with connect(service(board), start=HOME) as robot:
        robot.follow([(0, 0), (3, 0)], go=False)
        robot.pause()
        stops = robot.state.stops
        on = service(small_board(QUICK) if with_the_board else board, robot)
        until(lambda: robot.state.held)
        with connect(on, take_over=False) as other:
            other.protective_stop()
        with pytest.raises(Refused, match="a stop came after"):
            robot.resume(stops)
        robot.resume()


def test_a_whole_route_with_its_ids_outlives_the_service_and_the_client(service):
    board = small_board(QUICK, "loop.queue_nodes=4")
    way = [Node(n / 10, 0, f"n{n}", hold=n == 2, edge=Edge(clearance_m=0.5)) for n in range(12)]
    robot = connect(service(board), start=HOME)
    robot.follow(way)
    until(lambda: robot.state.holding)
    kill(robot)
    with connect(service(board), take_over=False) as robot:
        assert (robot.route, robot.state.last_node) == (way[3:], "n2")
        robot.release()
        assert robot.wait(20).node == "n11"


def test_taking_over_says_that_it_drops_a_route_and_keeps_its_progress(service, caplog):
    on = service(small_board(QUICK))
    robot = connect(on, start=HOME)
    robot.follow(AT_A_HOLD)
    until(lambda: robot.state.holding)
    robot.close()
    with connect(on) as robot:
        assert "dropped the robot's route to goal" in caplog.text
        assert "take_over=False" in caplog.text
        robot.follow(AT_A_HOLD)
        robot.sleep(0.5)
        assert robot.state.holding
        assert robot.state.pose.x_m == pytest.approx(0.3, abs=0.005)
        robot.release()
        assert robot.wait(20).node == "goal"


def test_a_second_program_reads_all_that_a_route_asks_for():
    way = [
        Node(0, 0),
        Node(1, 0, hold=True, radius_m=0.3, edge=Edge(0.4, 0.6)),
        Node(1, 1, wait_s=2.5, tolerance_m=0.04, turn_on_spot=False, fallback="stop"),
        Node(1, 2, stop=True, free_radius_m=0.8, edge=Edge(clearance_m=0.5)),
    ]
    board = small_board()
    first = connect(board, start=HOME)
    first.follow(way, go=False)
    kill(first)
    assert connect(board, take_over=False).route == way


def test_a_programs_settings_end_when_it_closes_but_not_when_it_dies(caplog):
    board = small_board(QUICK)
    kill(connect(board, CAREFUL, start=HOME))
    with connect(board) as robot:
        assert "keeps the settings of a program that did not close" in caplog.text
        assert top_speed_m_s(robot) == pytest.approx(0.3)
    with connect(board) as robot:
        assert "the settings of an earlier program have ended" in caplog.text
        assert top_speed_m_s(robot) > 0.5


def test_lowered_limits_outlive_a_take_over_and_a_reset_and_the_log_replays(tmp_path, caplog):
    board = small_board(QUICK)
    with connect(board, start=HOME) as robot:
        robot.limit_speed(0.2)
        robot.limit_acceleration(brake_m_s2=0.25)
    with connect(board, log=tmp_path / "run.mcap") as robot:
        assert "speed_limit_m_s 0.2, brake_m_s2 0.25" in caplog.text
        assert top_speed_m_s(robot) == pytest.approx(0.2)
        board.reset()
        with suppress(LinkError):
            robot.sleep(1)
        with pytest.raises(Refused, match="no pose since it was reset"):
            robot.follow([(1, 0)])
        robot.set_pose(HOME)
        assert top_speed_m_s(robot) == pytest.approx(0.2)
        robot.sleep(1.1)  # for the board's own account
        assert robot.health.brake_m_s2 == 0.25
    assert verify(open_log(tmp_path / "run.mcap"), "cpython").identical


@pytest.mark.parametrize("around", [(), [(600, 0)]], ids=["the same origin", "another origin"])
def test_a_lost_robot_stays_lost_until_it_gets_a_pose(around):
    board = small_board(QUICK, "safety.max_blind_m=1")
    with connect(board, start=Pose(300, 0, 0)) as robot:
        robot.sleep(0.1)
        robot.fix(robot.state.pose, robot.now())
        robot.follow([(303, 0)])
        with pytest.raises(Faulted, match="position_lost"):
            robot.wait()
        robot.wait_for_rest()
        robot.sleep(0.5)
        before = robot.state
    with connect(board, around=around) as robot:
        assert robot.state.sigma_m == pytest.approx(before.sigma_m, rel=0.05) != 0
        robot.clear()
        robot.follow([(303, 0)])
        with pytest.raises(Faulted, match="position_lost"):
            robot.wait()
        assert robot.state.pose == pytest.approx(before.pose, abs=0.001)
        robot.clear()
        robot.set_pose(Pose(302.5, 0, 0))
        robot.follow([(303, 0)])
        assert robot.wait().node == "0"


def test_a_drive_whose_localiser_never_speaks_is_lost(cli, tmp_path):
    (tmp_path / "route.csv").write_text("x,y\n0,0\n2,0\n")
    (tmp_path / "fixes.tum").touch()
    ran = cli(
        *("drive", tmp_path / "route.csv", "--on", "cpython", "--start", "0,0,0"),
        *("--fixes", tmp_path / "fixes.tum", "-o", tmp_path / "run.mcap"),
        *("--set", "safety.max_blind_m=0.1"),
    )
    assert (ran.code, "position_lost" in ran.out) == (1, True)


def test_a_simulated_robot_knows_its_pose_but_a_board_that_was_reset_does_not():
    board = small_board(start=Pose(3, 4, 0))
    with connect(board, take_over=False) as robot:
        robot.follow([(3, 4), (3.2, 4)])
        robot.wait()
    board.reset()
    with connect(board) as robot, pytest.raises(Refused, match="`set_pose` or `start`"):
        robot.follow([(0, 0), (1, 0)])


@pytest.mark.parametrize("stop", ["pause", "protective_stop", "emergency_stop"])
@pytest.mark.parametrize("release_first", [False, True])
def test_a_hold_and_a_stop_end_separately(stop, release_first):
    with connect(small_board(QUICK), start=HOME) as robot:
        robot.follow(AT_A_HOLD)
        robot.release()  # There is no hold yet.
        robot.sleep(3)
        getattr(robot, stop)()
        robot.clear()
        first, second = robot.resume, robot.release
        if release_first:
            first, second = second, first
        first()
        robot.sleep(1)
        assert (robot.state.pose.x_m, robot.state.holding) == (
            pytest.approx(0.3, abs=0.002),
            not release_first,
        )
        second()
        assert robot.wait(5).node == "goal"
