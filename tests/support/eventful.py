"""A short run with a little of everything that a viewer shows."""

import math
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

from support.links import whole
from trundle_host.client import Pose, connect
from trundle_host.log import LogWriter, open_log
from trundle_host.settings import load_settings

START = Pose(500_000.0, -20.0, math.pi / 2)
FIX_DELAY_S = 0.2


@cache
def _recorded():
    """It jogs, drives a corner with one good fix and one wild one, and is stopped."""
    x_m, y_m, _ = START
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run.mcap")
        with connect("cpython", load_settings(), start=START, log=path) as robot:
            robot.set_pose(START)
            robot.jog(0.1, 0)
            robot.wait_for_rest()
            robot.sleep(0.7)
            robot.follow([(x_m, y_m), (x_m, y_m + 0.7), (x_m + 0.7, y_m + 0.7)])
            for off_m in (0.015, 5):
                robot.sleep(0.5)
                state = robot.state
                robot.sleep(FIX_DELAY_S)
                seen = state.pose._replace(x_m=state.pose.x_m + off_m)
                robot.fix(seen, state.time_s, sigma_m=0.002, sigma_rad=0.01)
            robot.sleep(0.8)
            robot.emergency_stop()
            robot.sleep(0.3)
        return whole(path), open_log(path)


def eventful(path, **meta):
    """Writes its log, and returns the run as one chunk."""
    run, log = _recorded()
    with LogWriter(path, log.config, replace(log.meta, **meta)) as writer:
        writer.write(run)
    return run
