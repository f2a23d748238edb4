"""The compiled tick writes the bytes that the interpreted one writes."""

import os
import random
import shutil
from contextlib import suppress
from functools import partial

import pytest

from support import faults
from support.compiling import played, played_compiled
from support.qemu_board import QemuBoard
from support.taped import TapedBoard
from support.trapping import trapping_loop
from trundle.config import FIELDS, Config
from trundle.generated.settings import DEFAULTS, LEAST, MOST
from trundle.poses.pose import EXACT
from trundle.poses.pose import Pose as StoredPose
from trundle.poses.track import Track
from trundle.ranges import fits
from trundle_host.analysis.replay.verify import verify
from trundle_host.board.compiler.build import build_tick
from trundle_host.board.compiler.firmware import Options
from trundle_host.client import Faulted, FixJudged, Node, Pose, Refused, connect
from trundle_host.driving.simulation import simulate
from trundle_host.errors import FirmwareStopped
from trundle_host.log import open_log
from trundle_host.runtimes.cpython import InProcess
from trundle_host.runtimes.native import Native, compiled_loop, loop_class
from trundle_host.settings import Settings, load_settings

HOME = Pose(0, 0, 0)
soak = partial(pytest.param, marks=pytest.mark.soak)


class Trapping(Native):
    """With any driver, which it leaves interpreted."""

    def make_loop(self):
        return trapping_loop(self.board)


def random_route(seed):
    chance = random.Random(seed)
    nodes = [Node(0, 0)]
    for _ in range(chance.randint(2, 6)):
        x_m, y_m = (place + chance.uniform(-1, 1) for place in (nodes[-1].x, nodes[-1].y))
        asks = [{}, {}, {"stop": True}, {"fallback": "chord"}, {"heading_deg": 45.0}]
        nodes.append(Node(x_m, y_m, **chance.choice(asks)))
    return nodes


@pytest.mark.parametrize("seed", [0, 1, *map(soak, range(2, 50))])
def test_a_seeded_route_replays_both_ways(seed, tmp_path):
    settings = load_settings(None, ["gyro.driver=bno085", "sim.fix_rate_hz=10"] if seed % 2 else [])
    for first, second in ("native", "cpython"), ("cpython", "native"):
        log = tmp_path / f"{first}.mcap"
        assert simulate(random_route(seed), settings, log, on=first).arrived
        verdict = verify(open_log(log), second)
        assert verdict.identical and verdict.ticks > 200


@pytest.mark.parametrize("runs", [10, soak(500)])
def test_the_fault_simulators_runs_with_overflow_trapped(runs):
    troubles = set()
    for world in map(faults.run, range(runs)):
        assert played(world, trapping_loop) == world.digests()
        if world.motor_driver == "trundle":
            assert played(world, partial(compiled_loop, driver="trundle")) == world.digests()
        troubles |= {name for _, name in world.plan}
    assert troubles >= {"host_cut", "motor_cut", "emergency_pin", "protective_pin"}


@pytest.mark.parametrize("driver", [*map(soak, ("roboclaw", "zlac8015d", "hoverboard"))])
def test_each_compiled_driver_with_overflow_trapped(driver):
    board = TapedBoard(load_settings(None, [f"motor.driver={driver}"]), 0)
    robot = connect(board, start=HOME)
    robot.follow(random_route(0))
    robot.sleep(5)
    assert played_compiled(board) == board.digests()


@pytest.mark.long
@pytest.mark.ci
def test_the_pico_2s_code_under_qemu(tmp_path):
    if not shutil.which("qemu-arm"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("qemu-arm is not installed")
    worlds = (world for world in map(faults.run, range(100)) if world.motor_driver == "trundle")
    board = QemuBoard(build_tick("armv7emsp", Options("trundle")), tmp_path)
    try:
        for _, world in zip(range(3), worlds, strict=False):
            assert played(world, loop_class(board.stages)) == world.digests()
    finally:
        board.close()


def test_no_constructor_overflows_at_the_ends_of_the_settings_ranges():
    board, chance, built = Trapping(Settings(), HOME), random.Random(0), 0
    robot = connect(board)
    kept = {"period_us", "motor_timeout_us", "recent_poses", "trail_bytes", "queue_nodes"}
    kept.add("wheel_loop")  # Only flashing changes the kind of drive.
    while built < 150:
        share = chance.choice([0.1, 0.5, 0.9])
        words = [
            chance.choice(ends) if name not in kept and chance.random() < share else usual
            for name, usual, *ends in zip(FIELDS.split(), DEFAULTS, LEAST, MOST, strict=True)
        ]
        if fits(config := Config(words)):
            built += 1
            robot.begin(config, HOME)
            assert board.loop.core.config.track_um == config.track_um


@pytest.mark.parametrize("track_m", [0.03, 3])
def test_the_filter_does_not_overflow_at_the_ends_of_its_settings(track_m):
    extremes = [
        *(f"robot.track_m={track_m}", "gyro.driver=mpu6050", "sim.gyro_bias_dps=25"),
        *("fixes.mount_x_m=10", "fixes.mount_y_m=-10", "fixes.mount_deg=360"),
        *("fixes.gate_m=100", "fixes.gate_deg=180", "fixes.outlier_run=1000"),
        *("limits.speed_m_s=3", "limits.wheel_speed_m_s=6", "limits.turn_rad_s=20"),
    ]
    chance = random.Random(1)
    robot = connect(Trapping(load_settings(None, extremes), HOME), start=HOME)
    statuses = set()
    for _ in range(400):
        if robot.state.faults and robot.state.at_rest:
            robot.clear()
        with suppress(Faulted, Refused):
            robot.jog(chance.uniform(-3, 3), chance.uniform(-20, 20))
        off_m = chance.choice([0, 0.1, 10, 90])
        place = [min(max(chance.gauss(each, off_m), -400), 400) for each in robot.state.pose[:2]]
        robot.fix(
            (*place, chance.uniform(-3, 3))[: chance.choice([2, 3])],
            robot.now() - chance.choice([0, 0.1, 4]),
            sigma_m=chance.choice([None, 0, 10]),
            sigma_rad=chance.choice([None, 0, 3.14]),
            source=chance.choice("abcde"),
        )
        robot.sleep(chance.choice([0.01, 0.1]))
        statuses |= {event.status for event in robot.poll() if isinstance(event, FixJudged)}
    assert {"accepted", "outlier"} <= statuses
    assert robot.state.learnt


def test_history_queries_and_tracks_answer_alike():
    answers = []
    for runtime in InProcess(Settings(), HOME), Trapping(Settings(), HOME):
        robot = connect(runtime, start=HOME)
        history = robot.history
        lift = history.track("lift", capacity=8)
        start_s = robot.now()
        robot.follow([(0, 0), (1, 0), (1, 1)])
        for step in range(12):
            lift.push(robot.now(), (0, 0, step / 10), quaternion_xyzw=(0, 0, step, 9))
            robot.sleep(0.6)
        robot.wait()
        times = start_s + 0.505, robot.now() - 1
        answers.append(
            [history.at(times[0]), history.motion(*times), lift.at(start_s + 5), len(lift)]
        )
        answers[-1] += [history.travel(*times), history.resample(*times, 0.5)]
    assert answers[0] == answers[1] and answers[0][4].length_m > 1


def test_a_program_on_the_board_reads_the_history_and_adds_a_track():
    runtime = Trapping(Settings(), HOME)
    robot = connect(runtime, start=HOME)
    estimator = runtime.loop.core.estimator
    estimator.tracks.append(Track("camera"))
    estimator.tracks[0].push(estimator.now_us, 1000, 0, 0, 0, 0, 0, 1)
    robot.follow([(0, 0), (0.3, 0)])
    robot.wait()
    pose = StoredPose()
    assert estimator.history.latest(pose) == EXACT and abs(pose.x_um - 300_000) < 2000
    assert len(estimator.history) == estimator.history.count > 100
    estimator.history.purge(estimator.now_us, 0)
    assert len(estimator.history) == 1
    assert robot.history.track("camera").latest().position_m == (0.001, 0, 0)


def test_a_failed_check_stops_the_motors_and_names_its_line():
    board = Native(Settings(), HOME)
    robot = connect(board, start=HOME)
    robot.follow([(0, 0), (5, 0)])
    robot.sleep(1)
    assert min(board.controller.speeds) > 1000
    board.loop.stream.at = 1_000_000
    with pytest.raises(IndexError), board.loop:
        board.loop.step()
    board.controller.receive(board.board.motor.take())
    assert board.controller.speeds == (0, 0)
    with pytest.raises(FirmwareStopped, match=r"IndexError: trundle/link/\w+\.py, line \d+: index"):
        robot.backend.link.session.take(board.board.host.take())
