"""`trundle dump`."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Option

from trundle.fixed import LARGEST
from trundle_host.cli import options, terminal
from trundle_host.client import connect
from trundle_host.client.history import BoardHistory, BoardTrack
from trundle_host.common.text import plural
from trundle_host.errors import TrundleError
from trundle_host.files.export.tables import tum_line
from trundle_host.files.outputs import guard_output, replacing
from trundle_host.model.reckoning import compose

_FRAME_M = (LARGEST + 1) / 1e6  # the odometry frame wraps at this


def run(
    on: options.On = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="OUT.tum", help="Default: standard output.")
    ] = None,
    on_map: Annotated[
        bool, Option("--map", help="Move the poses onto the map, by the present correction.")
    ] = False,
    force: options.Force = False,
    track: Annotated[
        str | None,
        Option("--track", metavar="NAME|N", help="A 6-DoF track: by name at rest, or from 0 up."),
    ] = None,
) -> None:
    """Fetch the odometry that the board remembers, or a track, as TUM lines in Unix time.

    It changes nothing on the board, and works while the robot drives and after a fault.
    """
    if on is None:
        raise TrundleError("dump needs the board's port: add --on PORT")
    if on_map and track is not None:
        raise TrundleError("--map: is for odometry; a track keeps the frame that it was fed in")
    guard_output(output, force)
    with connect(on, take_over=False) as robot, terminal.progress("Fetching"):
        history = robot.history
        lines, held = _odometry(history, on_map) if track is None else _track(history, track)
    if output is None:
        sys.stdout.writelines(lines)
        return
    with replacing(output) as partial:
        partial.write_text("".join(lines), "utf-8")
    terminal.say(f"Wrote {output}: {held}")


def _odometry(history: BoardHistory, on_map: bool) -> tuple[list[str], str]:
    """The lines, and what they hold in words."""
    samples = history.dump()
    in_odometry, in_map = (np.array(pose) for pose in history.poses_now())
    rows = [(each.t_s, *(each.position_m or ())[:2], each.heading_rad) for each in samples]
    table = np.array(rows, float).reshape(-1, 4)
    poses = table[:, 1:] - in_odometry
    poses[:, :2] = (poses[:, :2] + _FRAME_M / 2) % _FRAME_M - _FRAME_M / 2
    # Each pose as seen from the robot now, and then from where the robot is now.
    seen = compose(in_odometry * [0, 0, -1], poses) + in_odometry * [0, 0, 1]
    table[:, 1:] = compose(in_map if on_map else in_odometry, seen)

    frames = sum(each.status != "exact" for each in samples)
    span_s = np.ptp(table[:, 0]) if samples else 0
    held = f"{len(samples) - frames} recent poses and {frames} key frames, over {span_s:.1f} s."
    if tracks := len(history.tracks()):
        held += f" The board also holds {plural(tracks, 'track')}: see --track."
    return [tum_line(*row) for row in table.tolist()], held


def _track(history: BoardHistory, name: str) -> tuple[list[str], str]:
    form = " ".join(["%.6f"] * 4 + ["%.9f"] * 4) + "\n"
    lines = [
        form % (each.t_s, *(each.position_m or ()), *(each.quaternion_xyzw or ()))
        for each in _find(history, name).between()
    ]
    return lines, f"{len(lines)} poses of track {name}."


def _find(history: BoardHistory, name: str) -> BoardTrack:
    """Find a track by its number or its name. The board looks up a name only at rest."""
    tracks = history.tracks()
    found = {str(number): track for number, track in enumerate(tracks)}.get(name)
    if found is None:
        with suppress(ValueError):  # no track can have that name
            found = history.find_track(name)
    if found is None:
        raise TrundleError(f"--track {name}: the board has no such track; it holds {len(tracks)}")
    return found
