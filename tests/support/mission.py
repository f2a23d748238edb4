"""A night's work, recorded once: two picks, and a dock that an emergency stop cuts short."""

import tempfile
from functools import cache
from pathlib import Path

from support.forgery import write
from trundle_host.client import Node, connect
from trundle_host.log import open_log

STARTED_UNIX_S = 1_772_409_595.0  # 2026-03-01 23:59:55 UTC
SHELVES = [f"warehouse north, aisle fourteen, upper shelf, position {end}" for end in "AB"]


@cache
def _recorded(stopped):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run.mcap")
        with connect("cpython", log=path) as robot:
            robot.follow([Node(0, 0, "start"), Node(1, 0, SHELVES[0]), Node(1, 1, "pick 1")])
            robot.wait()
            robot.extend([Node(1, 2, SHELVES[1]), Node(0, 2, "pick 2", heading_deg=90)])
            robot.wait()
            robot.extend([Node(0, 4, "door"), Node(1, 4, "dock")])
            if stopped:
                robot.sleep(1)
                robot.emergency_stop()
            else:
                robot.wait()
        (chunk,) = open_log(path).chunks()
    return chunk


def mission(path, stopped=True):
    """As a real drive would have logged it, but with the truth."""
    meta = {"real_drive": True, "started_unix_s": STARTED_UNIX_S, "sim": {}}
    return write(path, _recorded(stopped), **meta)
