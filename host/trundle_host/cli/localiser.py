"""Odometry out and fixes in, as TUM lines in Unix time, for a localiser in another process."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Option

from trundle.config import Config
from trundle_host.cli import terminal
from trundle_host.client import LinkError, Pose, Robot
from trundle_host.common.file_uses import note_input
from trundle_host.errors import TrundleError
from trundle_host.files.export.tables import tum_line
from trundle_host.files.readers.tum import parse_tum_line
from trundle_host.model.fixes import axle_poses
from trundle_host.model.reckoning import heading_of

STANDARD = "-"

Fixes = Annotated[
    list[str] | None,
    Option(
        "--fixes",
        metavar="FILE|-",
        help="Take fixes as they come: TUM lines, or lines of t x y, in Unix time. Repeat it for "
        "each source; the first one gives the start.",
    ),
]

FIRST_FIX_S = 30.0
_FRESH_S = 5.0  # a first fix that is older may be from before the robot was last moved
_LONGEST_LINE = 4096
_WARNINGS = 5
_POLL_S = 0.01


def fix_sources(fixes: Sequence[str] | None) -> list[str]:
    """Call it before any output is opened, so that none can overwrite one of these files."""
    sources = list(dict.fromkeys(fixes or ()))
    for source in set(sources) - {STANDARD}:
        if not Path(source).exists() or Path(source).is_dir():
            raise TrundleError(f"{source}: no such file or pipe")
        note_input(Path(source))
    return sources


@contextmanager
def taking_fixes(
    robot: Robot, sources: Sequence[str], has_start: bool, say: Callable[[str], object]
) -> Iterator[None]:
    """Give the robot these fixes. Without a start, it first waits for one to set the pose from."""
    robot.expect_fixes()
    readers = [FixesIn(robot, source, number) for number, source in enumerate(sources)]
    try:
        for reader in readers:
            reader.forwarding = has_start
            reader.start()
        if not has_start:
            say("Waiting for a first fix.")
            assert robot.config is not None
            robot.set_pose(readers[0].first_pose(robot.config))
            for reader in readers:
                reader.forwarding = True
        yield
    finally:
        for reader in readers:
            reader.closed = True


class OdometryOut(threading.Thread):
    """Writes in a thread, so that a slow or absent reader never holds up the robot."""

    def __init__(self, robot: Robot, target: str) -> None:
        super().__init__(daemon=True)
        self._robot = robot
        self._target = target

    def run(self) -> None:
        standard = self._target == STANDARD
        last_s = 0.0
        try:
            with open(1 if standard else self._target, "wb", 0, closefd=not standard) as file:
                for state in self._robot.states():
                    # Stamps may step back in the first ticks, while the clocks' offset settles.
                    if state.monotonic_s > last_s + 1e-5:
                        last_s = state.monotonic_s
                        file.write(tum_line(state.time_s, *state.odometry).encode())
        except LinkError:
            pass
        except OSError as error:
            terminal.warn(f"{self._target}: no more odometry is written: {error.strerror}")


class FixesIn(threading.Thread):
    """Reads a pipe until it closes, and follows a file as it grows."""

    def __init__(self, robot: Robot, source: str, number: int) -> None:
        super().__init__(daemon=True)
        self._source_name = f"file {number}" if number else None
        self._robot = robot
        self._source = source
        self._name = "standard input" if source == STANDARD else source
        self._latest: Pose | None = None
        self._warnings = 0
        self.forwarding = False  # until then, fixes only serve to find the start
        self.closed = False

    def first_pose(self, config: Config) -> Pose:
        end_s = time.monotonic() + FIRST_FIX_S
        while self._latest is None:
            if not self.is_alive() and self._latest is None:
                raise TrundleError(f"{self._name}: ended with no fresh fix; give one, or --start")
            if time.monotonic() > end_s:
                raise TrundleError(
                    f"{self._name}: no fresh fix in {FIRST_FIX_S:g} s; give one, or --start"
                )
            self._robot.sleep(_POLL_S)
        if math.isnan(self._latest.heading_rad):
            raise TrundleError(f"{self._name}: its fixes have no heading, so give --start")
        return Pose(*axle_poses(np.array(self._latest), config).tolist())

    def run(self) -> None:
        try:
            for number, line in enumerate(self._lines(), 1):
                try:
                    if (values := parse_tum_line(line, or_positions=True)) is not None:
                        self._take(values)
                except (ValueError, TrundleError) as error:
                    self._warn(f"line {number}: {error}; skipped")
        except OSError as error:
            self._warn(error.strerror or str(error))

    def _take(self, values: list[float]) -> None:
        time_s, x_m, y_m, _, *quaternion = values
        pose = Pose(x_m, y_m, float(heading_of(quaternion)))
        self._robot.board_us(time_s)  # raises for a stamp on some other clock
        if self.forwarding:
            given = (x_m, y_m) if math.isnan(pose.heading_rad) else pose
            self._robot.fix(given, time_s, source=self._source_name)
        elif abs(self._robot.now() - time_s) < _FRESH_S:
            self._latest = pose

    def _lines(self) -> Iterator[str]:
        standard = self._source == STANDARD
        grows = not standard and Path(self._source).is_file()
        rest = b""
        with open(0 if standard else self._source, "rb", 0, closefd=not standard) as file:
            while not self.closed and ((data := file.read(_LONGEST_LINE)) or grows):
                if not data:
                    time.sleep(_POLL_S)
                *lines, rest = (rest[:_LONGEST_LINE] + data).split(b"\n")
                yield from (line.decode(errors="replace") for line in lines)
        if not grows:
            yield rest.decode(errors="replace")

    def _warn(self, text: str) -> None:
        self._warnings += 1
        if self._warnings <= _WARNINGS:
            with suppress(OSError):
                terminal.warn(f"{self._name}: {text}")
