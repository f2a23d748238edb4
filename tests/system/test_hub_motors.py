"""The two hub-motor drives and the two gyros in closed loop, through the bytes on their wires."""

import math

import pytest

from support.gyro_link import GYROS, GyroLink
from support.links import HOME, whole
from support.repl import unix_program
from trundle.codes import GYRO_HEARD
from trundle.fixed import wrap_diff
from trundle_host.analysis.check import check_log
from trundle_host.analysis.replay.verify import verify
from trundle_host.client import Faulted, Node, connect
from trundle_host.driving.simulation import simulate
from trundle_host.log import open_log
from trundle_host.runtimes import open_runtime
from trundle_host.runtimes.cpython import InProcess
from trundle_host.runtimes.virtual import VirtualBoard
from trundle_host.settings import load_settings
from trundle_host.sim.rigid import DESIGNS, make_plant

pytestmark = pytest.mark.compiled_tick

CORNER = [Node(0, 0), Node(2, 0), Node(2, 2)]
WHEELS = ["robot.diameter_left_m=0.165", "robot.diameter_right_m=0.165", "robot.track_m=0.4"]
MIRRORED = ["robot.motor_sign_right=-1", "robot.encoder_sign_right=-1"]
DRIVES = {
    "zlac8015d": ["robot.counts_per_rev=16384", "robot.motor_lag_s=0.08", *MIRRORED],
    "hoverboard": ["robot.counts_per_rev=90", "robot.motor_lag_s=0.12"],
}


def settings_for(drive, *more):
    return load_settings(None, [f"motor.driver={drive}", *WHEELS, *DRIVES[drive], *more])


class WithGyroChip(InProcess):
    """Its gyro is the real driver, on a simulated chip."""

    def __init__(self, settings, plant=None):
        super().__init__(settings, HOME, plant=plant)
        self.link = GyroLink(settings, self.board.now_us)
        self.board.gyro = self.link.driver
        self.reset()

    def step(self, *arguments):
        self.link.turn(self.controller.yaw_rate_rad_s)
        return super().step(*arguments)


@pytest.mark.parametrize(("drive", "within_m"), [("zlac8015d", 0.005), ("hoverboard", 0.031)])
def test_a_corner_on_micropython(drive, within_m, tmp_path):
    unix_program()
    log, settings = tmp_path / "run.mcap", settings_for(drive)
    with open_runtime("unix", settings) as runtime:
        assert simulate(CORNER, settings, log, on=runtime).arrived
        assert math.dist(runtime.controller.robot.pose[:2], (2, 2)) < within_m
    assert check_log(log).passed


@pytest.mark.parametrize(
    ("loaded", "gyro", "path_error_m"),
    [(False, "none", 0.015), (True, "none", 0.05), (True, "bno085", 0.02), (True, "mpu6050", 0.02)],
)
def test_the_hoverboard_driver_on_the_rigid_hoverboard(loaded, gyro, path_error_m, tmp_path):
    pytest.importorskip("mujoco")
    design = DESIGNS["hoverboard"]
    settings = design.settings(
        *("motor.driver=hoverboard", "robot.motor_lag_s=0.06", f"gyro.driver={gyro}"),
        *("sim.gyro_noise_dps_rthz=0.005", "sim.gyro_bias_dps=0.05", "sim.gyro_scale_error=0.005"),
    )
    plant = make_plant(design, settings, loaded=loaded)
    runtime = (
        InProcess(settings, HOME, plant=plant) if gyro == "none" else WithGyroChip(settings, plant)
    )
    with connect(runtime, start=HOME, log=tmp_path / "run.mcap") as robot:
        robot.sleep(2)
        robot.follow(CORNER)
        assert robot.wait(20)
    worst_m = abs(whole(tmp_path / "run.mcap").ticks["path_error_um"]).max() / 1e6
    print(f"loaded {loaded}, gyro {gyro}: path error {worst_m * 1e3:.1f} mm")
    assert worst_m < path_error_m and math.dist(plant.pose[:2], (2, 2)) < 0.06


@pytest.mark.parametrize("gyro", GYROS)
def test_a_gyro_corrects_a_wrong_track_and_its_restart_does_no_harm(gyro):
    runtime = WithGyroChip(settings_for("zlac8015d", f"gyro.driver={gyro}", "sim.track_m=0.41"))
    with connect(runtime, start=HOME) as robot:
        robot.sleep(1)
        robot.follow([*CORNER, Node(2, 4)])
        robot.sleep(6)  # past the corner
        runtime.link.chip.restart()
        assert robot.wait(20)
    assert math.dist(runtime.controller.pose[:2], (2, 4)) < 0.02  # 0.15 m by the wheels alone


@pytest.mark.parametrize("drive", DRIVES)
@pytest.mark.parametrize("wire", ["receive", "reply"])
def test_a_broken_wire_is_a_fault_and_the_robot_stops(drive, wire):
    runtime = InProcess(settings_for(drive), HOME)
    with connect(runtime) as robot:
        robot.follow([(0, 0), (20, 0)])
        robot.sleep(3)
        setattr(runtime.controller, wire, lambda *_: b"")
        with pytest.raises(Faulted, match="motor_silent"):
            robot.wait(1)
        robot.sleep(3)
    assert abs(runtime.controller.robot.v_m_s) < 0.001


@pytest.mark.parametrize("drive", DRIVES)
def test_new_settings_after_a_drive_do_not_move_the_pose(drive):
    runtime = InProcess(settings_for(drive), HOME)
    runtime.controller.robot.left.sensed_counts = 123_456
    with connect(runtime) as robot:
        robot.follow([(0, 0), (0.5, 0)])
        robot.wait(10)
        robot.sleep(1)
        pose = robot.state.pose
    with connect(runtime, settings_for(drive, "safety.motor_timeout_s=0.3")) as robot:
        robot.sleep(0.5)
        assert (robot.state.pose, robot.state.faults) == (pytest.approx(pose), ())


@pytest.mark.parametrize("drive", DRIVES)
def test_an_exception_stops_the_wheels_even_just_after_a_frame(drive):
    runtime = InProcess(settings_for(drive), HOME)
    robot = connect(runtime)
    robot.follow([(0, 0), (20, 0)])
    robot.sleep(1)
    controller, motor = runtime.controller, runtime.board.motor
    motor.outgoing += runtime._to_motor
    runtime.board.sleep_us = lambda span_us: controller.exchange(motor.take(), span_us)
    with pytest.raises(ZeroDivisionError), runtime.loop:
        raise ZeroDivisionError
    controller.exchange(motor.take(), 1000)
    assert controller.speeds == (0, 0)


@pytest.mark.parametrize("drive", ["zlac8015d", pytest.param("hoverboard", marks=pytest.mark.soak)])
def test_a_drive_and_a_gyro_over_serial_ports_in_real_time(drive, tmp_path):
    unix_program()
    patient = [f"safety.{name}_s=30" for name in ("host_timeout", "motor_timeout", "overrun")]
    log = tmp_path / "run.mcap"
    with VirtualBoard(settings_for(drive, "gyro.driver=bno085", *patient)) as board:
        with connect(board.port, log=log) as robot:
            for _ in range(1200):
                if board.controller.robot.heading_rad > 0.5:
                    break
                robot.jog(0, 1)
                robot.sleep(0.05)
        ticks = whole(log).ticks
    angles = ticks["gyro_urad"][ticks["flags"] & GYRO_HEARD != 0]
    assert wrap_diff(int(angles[-1]), int(angles[0])) > 100_000
    assert verify(open_log(log), "cpython").identical
