"""`trundle dump`"""

import sys
from pathlib import Path
from typing import Annotated, TextIO

import numpy as np
from typer import Option

from trundle_host import options, terminal
from trundle_host.client import connect
from trundle_host.errors import TrundleError
from trundle_host.outputs import guard_output, replacing
from trundle_host.reckoning import Poses, compose

_FRAME_M = (1 << 30) / 1e6  # the odometry frame wraps at this


def run(
    on: options.On = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="OUT.tum", help="Default: standard output.")
    ] = None,
    on_map: Annotated[
        bool, Option("--map", help="Move the poses onto the map, by the present correction.")
    ] = False,
    force: options.Force = False,
) -> None:
    """Fetch the odometry that the board remembers, as TUM lines in Unix time.

    It changes nothing on the board, and works while the robot drives and after a fault.
    """
    if on is None:
        raise TrundleError("dump needs the board's port: add --on PORT")
    if output is not None:
        guard_output(output, (), force)
    with connect(on, take_over=False) as robot, terminal.progress("Fetching"):
        history = robot.history
        samples = history.dump()
        in_odometry, in_map = (np.array(pose) for pose in history.poses_now())

    rows = [(each.t_s, *(each.position_m or ())[:2], each.heading_rad) for each in samples]
    table = np.array(rows, float).reshape(-1, 4)
    poses = table[:, 1:] - in_odometry
    poses[:, :2] = (poses[:, :2] + _FRAME_M / 2) % _FRAME_M - _FRAME_M / 2
    # Each pose as seen from the robot now, and then from where the robot is now.
    seen = compose(in_odometry * [0, 0, -1], poses) + in_odometry * [0, 0, 1]
    poses = compose(in_map if on_map else in_odometry, seen)
    if output is None:
        _write(sys.stdout, table[:, 0], poses)
        return
    with replacing(output) as partial, partial.open("w") as file:
        _write(file, table[:, 0], poses)
    frames = sum(each.status != "exact" for each in samples)
    span_s = np.ptp(table[:, 0]) if samples else 0
    terminal.say(
        f"Wrote {output}: {len(samples) - frames} recent poses and {frames} key frames, "
        f"over {span_s:.1f} s."
    )


def _write(file: TextIO, t_s: Poses, poses: Poses) -> None:
    half_rad = poses[:, 2] / 2
    rows = np.column_stack((t_s, poses[:, :2], np.sin(half_rad), np.cos(half_rad)))
    np.savetxt(file, rows, "%.6f %.6f %.6f 0 0 0 %.9f %.9f")
