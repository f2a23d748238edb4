"""The history as the client and `trundle dump` reach it, over the link."""

import math

import numpy as np
import pytest

from support.links import small_board
from support.scripts import MICROPYTHONS, require
from trundle.poses.frames import Frames
from trundle_host.client import Pose, TrundleError, connect
from trundle_host.runtimes.virtual import VirtualBoard
from trundle_host.settings import load_settings

ROUTE = [(1000, 0), (1004, 0), (1004, 9)]
START = Pose(1000, 0, 0)


@pytest.mark.parametrize("kind", MICROPYTHONS)
@pytest.mark.ci
def test_queries_and_tracks_work_while_the_robot_drives(kind):
    require(kind)
    with connect(kind, start=START) as robot:
        history = robot.history
        lift = history.track("hübe ↑", capacity=3)
        assert lift.latest().status == "empty"
        began_s = robot.now()
        robot.follow(ROUTE)
        robot.sleep(8)

        state = robot.state
        found = history.at(state.time_s)
        assert found.position_m[:2] == pytest.approx(state.pose[:2], abs=1e-4)
        assert history.at(history.get(-100).t_s).status == "exact"
        assert history.at(began_s + 0.5).status == "interpolated"
        assert history.at(began_s - 5000).status == "too_old"
        assert history.at(robot.now() + 1).status == "too_new"
        ahead = history.motion(state.time_s - 0.1, state.time_s).position_m
        assert ahead == pytest.approx((0.1 * state.v_m_s, 0, 0), abs=0.01)

        now_s = robot.now()
        assert lift.push(now_s - 1, (1000, 0, 0), euler_rad=(0, 0, 0))
        assert lift.push(now_s - 0.5, (1000, 0, 2), matrix=[(1, 0, 0), (0, 0, -1), (0, 1, 0)])
        assert not lift.push(now_s - 2, (1000, 0, 0), quaternion_xyzw=(0, 0, 0, 1))
        half = lift.at(now_s - 0.75)
        assert half.position_m == pytest.approx((1000, 0, 1), abs=1e-5)
        eighth = (math.sin(math.pi / 8), 0, 0, math.cos(math.pi / 8))
        assert half.quaternion_xyzw == pytest.approx(eighth, abs=1e-5)
        assert (len(lift), lift.refused, len(lift.between())) == (2, 1, 2)
        lift.purge(0.9)
        assert [each.position_m[2] for each in lift.between()] == [2]

        with pytest.raises(TrundleError, match="at rest"):
            history.fit_drift()
        dump = history.dump()
        assert robot.state.v_m_s > 0
        times_s = np.array([each.t_s for each in dump])
        assert (np.diff(times_s) > 0).all()
        assert times_s[0] == pytest.approx(began_s, abs=0.1)
        assert np.diff(times_s[-500:]) == pytest.approx(0.01, abs=1e-5)
        assert len(dump) < 560

        robot.wait()
        assert len(history.track("hübe ↑")) == 1
        if kind == "wasm":
            assert history.travel(began_s, robot.now() - 0.1).length_m == pytest.approx(
                12 + math.pi / 4, abs=0.02
            )
        else:
            with pytest.raises(TrundleError, match="no ulab"):
                history.travel(began_s, robot.now() - 0.1)


def test_dump_fetches_what_led_to_a_fault_from_a_board_on_a_port(cli, tmp_path):
    require("unix")
    patient = [f"safety.{name}_s=30" for name in ("host_timeout", "motor_timeout", "overrun")]
    settings = load_settings(None, [*patient, "history.recent_poses=20"])
    with VirtualBoard(settings) as board:
        with connect(board.port, start=Pose(0, 0, 0)) as robot:
            robot.set_pose(Pose(5, 5, math.pi / 2))
            robot.follow([(5, 5), (5, 9)])
            stopped = next(state for state in robot.states() if state.pose.y_m > 5.1)
            robot.emergency_stop()
            next(state for state in robot.states() if state.faults and not state.measured_v_m_s)
            robot.sleep(0.5)
        path = tmp_path / "history.tum"
        assert "recent poses" in cli("dump", "--on", board.port, "-o", path, "--map").out
        odometry = np.loadtxt(cli("dump", "--on", board.port).out.splitlines())
    on_map = np.loadtxt(path)
    assert on_map[0, 1:] == pytest.approx((5, 5, 0, 0, 0, 0.5**0.5, 0.5**0.5), abs=1e-4)
    assert odometry[0, 1:] == pytest.approx((0, 0, 0, 0, 0, 0, 1), abs=1e-4)
    # The latest poses of so short a ring may be gone before a busy host has fetched them.
    assert on_map[:12, 2] - 5 == pytest.approx(odometry[:12, 1], abs=0.001)
    assert odometry[-1, 1] > stopped.pose.y_m - 5
    assert np.sum((odometry[:, 1] > 0.02) & (odometry[:, 1] < odometry[-1, 1] - 0.005)) >= 10


def test_dump_fetches_a_track_by_name_or_number_and_makes_none(cli, tmp_path, monkeypatch):
    board = small_board(start=START)
    monkeypatch.setattr("trundle_host.cli.verbs.dump.connect", lambda _, **k: connect(board, **k))
    dump = ("dump", "--on", "PORT")
    with connect(board, start=START) as robot:
        camera = robot.history.track("camera", parent="base_link")
        camera.push(robot.now(), (0.2, 0, 1), quaternion_xyzw=(0, 0, 0, 1))
        lift = robot.history.track("lift")
        for z_m in (1, 2):
            lift.push(robot.now(), (1000, 0.5, z_m), quaternion_xyzw=(0.6, 0, 0, 0.8))
    assert "2 tracks" in cli(*dump, "-o", tmp_path / "odometry.tum").out
    # The board's origin is 1 km out, which must not move a track that is in `base_link`.
    assert np.loadtxt([cli(*dump, "--track", "camera").out])[1:4].tolist() == [0.2, 0, 1]
    by_name = np.loadtxt(cli(*dump, "--track", "lift").out.splitlines())
    expected = [(1000, 0.5, z_m, 0.6, 0, 0, 0.8) for z_m in (1, 2)]
    np.testing.assert_allclose(by_name[:, 1:], expected, rtol=0, atol=1e-6)
    assert "2 poses" in cli(*dump, "--track", 1, "-o", tmp_path / "lift.tum").out
    np.testing.assert_allclose(np.loadtxt(tmp_path / "lift.tum"), by_name, rtol=0, atol=1e-6)
    for wrong in ("lfit", 2, "x" * 99):
        assert "no such track; it holds 2" in cli(*dump, "--track", wrong).refusal()
    assert "--map" in cli(*dump, "--track", "lift", "--map").refusal()
    assert len(board.loop.core.estimator.tracks) == 2


def test_tracks_hang_from_base_link_odom_and_map(tmp_path):
    with connect("cpython", start=START) as robot:
        history, frames = robot.history, robot.history.frames
        lift = history.track("lift", parent="base_link")
        dock, pallet = history.track("dock", parent="map"), history.track("pallet", parent="odom")
        frames.set_fixed("camera", "lift", (0.1, 0, 0))
        robot.set_pose(Pose(1002, 3, math.pi / 2))  # odometry stays where it was
        robot.follow([(1002, 3), (1002, 6)])
        robot.sleep(2)
        state = robot.state
        for t_s, z_m in ((state.time_s - 0.5, 0), (state.time_s + 0.5, 2)):
            lift.push(t_s, (0.2, 0, z_m), (0, 0, 0, 1))
            dock.push(t_s, (1002, 7, 0), (0, 0, 0, 1))
            pallet.push(t_s, (1005, 0, 0), (0, 0, 0, 1))

        def position_m(frame, in_frame):
            return pytest.approx(frames.lookup(frame, in_frame, state.time_s).position_m, abs=1e-4)

        y_m = state.pose.y_m
        assert y_m > 3.5
        assert position_m("camera", "map") == (1002, y_m + 0.3, 1)
        assert position_m("dock", "camera") == (7 - y_m - 0.3, 0, -1)
        assert position_m("pallet", "map") == (1002, 8, 0)
        assert history.tracks()[0].latest().position_m == (0.2, 0, 2)
        assert [pose.position_m[2] for pose in lift] == [0, 2]
        assert frames.lookup("base_link", "map").status == "exact"
        late = frames.lookup("camera", "map", state.time_s + 0.4)
        assert (late.status, late.frame) == ("too_new", "base_link")
        assert "its oldest is" in frames.lookup("base_link", "odom", -5).why

        frames.save(tmp_path / "run.poses")
        frames = Frames.load(tmp_path / "run.poses")
        assert position_m("camera", "map") == (1002, y_m + 0.3, 1)
        robot.wait()
        for name, parent in (("lift", "odom"), ("camera", "lift"), ("map", "lift")):
            with pytest.raises(ValueError, match=r"hangs from|already|loop"):
                history.track(name, parent=parent)
        assert len(history.tracks()) == 3
        assert history.track("lift").latest().position_m == (0.2, 0, 2)
