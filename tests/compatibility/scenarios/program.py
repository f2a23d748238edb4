"""A program on the board, with no host."""

from pathlib import Path

from compatibility.recording import HOME
from compatibility.scenarios.robots import BRISK
from trundle import codes
from trundle.program import Node, Program, Stopped
from trundle_host.runtimes.cpython import MemoryBoard
from trundle_host.settings import load_settings
from trundle_host.settings.sources import config_file
from trundle_host.sim import make_controller


class _Board(MemoryBoard):
    """The simulated robot moves while the program sleeps."""

    def __init__(self, run):
        super().__init__()
        settings = load_settings(None, [*BRISK, "loop.queue_nodes=4"])
        self.config_path = str(run.folder / "trundle.cfg")
        Path(self.config_path).write_bytes(config_file(settings))
        self.plant = make_controller(settings, HOME)
        self.run = run

    def sleep_us(self, span_us):
        frame = self.motor.take()
        self.run.note("to_motors", self.clock_us, frame)
        self.clock_us += span_us
        self.motor.incoming += self.plant.exchange(frame, span_us)


def _step(run, robot, most):
    try:
        for _ in range(most):
            if not robot.step():
                break
    except Stopped as error:
        run.see(str(error))
    run.see([robot.pose, robot.activity, robot.passed])


def every_key(run):
    with Program(_Board(run)) as robot:
        robot.set_pose(0, 0, heading_deg=0)
        robot.follow(
            [
                (0, 0),
                Node(1, 0, radius_m=0.3, speed_m_s=0.6),
                Node(1, 1, radius_m=2, fallback="chord", clearance_m=0.6),
                Node(2, 1, stop=True),
                Node(1.6, 1, reverse=True, wait_s=0.3),
                Node(2, 1, hold=True),
                Node(2.4, 1, heading_deg=90, tolerance_m=0.02),
            ]
        )
        for _ in range(12):
            _step(run, robot, 40)
        robot.resume()
        _step(run, robot, 400)


def interrupted(run):
    board = _Board(run)
    with Program(board) as robot:
        robot.set_pose(0, 0, heading_deg=0)
        robot.follow([(0, 0), (6, 0)], clear_s=0.3)
        _step(run, robot, 30)
        robot.fix(robot.pose[0], 0.02, 1, age_s=0.05, sigma_m=0.01, sigma_deg=1)
        for call in (robot.pause, robot.resume):
            _step(run, robot, 30)
            call()
        for pins in (0, codes.PROTECTIVE_PIN, 0, codes.EMERGENCY_PIN, 0):
            board.pins = pins
            _step(run, robot, 30)
        robot.clear()
        robot.follow([(0, 0), (6, 0)])
        _step(run, robot, 30)
        robot.cancel()
        robot.jog(0.3, 45)
        _step(run, robot, 100)
        robot.sleep(0.2)
        robot.drive([robot.pose[:2], (robot.pose[0] + 0.3, 0)])
        run.see(robot.pose)


SCENARIOS = [every_key, interrupted]
