"""Runs a scenario, and records each stream that it causes as lines of text."""

import contextlib
import dataclasses
import hashlib
import io
import json
import platform
import tempfile
from collections import defaultdict
from pathlib import Path
from unittest.mock import patch

from trundle_host.cli import main
from trundle_host.client import Pose, TrundleError, connect
from trundle_host.runtimes.cpython import InProcess
from trundle_host.settings import load_settings

STORED = Path(__file__).with_name("digests.json")
HOME = Pose(0, 0, 0)


class Recording:
    """The streams are `to_board`, `to_host`, `to_motors`, and `seen` for what a user sees."""

    def __init__(self, folder):
        self.folder = folder
        self.streams = defaultdict(list)

    def note(self, stream, now_us, data):
        if data:
            self.streams[stream].append(f"{now_us} {data.hex()}")

    def see(self, *values):
        for value in values:
            line = json.dumps(_plain(value), sort_keys=True)
            line = line.replace(str(self.folder), "FOLDER")
            self.streams["seen"].append(line.replace(platform.python_version(), "VERSION"))

    def connect(self, *settings, on="cpython", start=HOME, **options):
        return connect(on, load_settings(None, settings), start=start, **options)

    def watch(self, robot, seconds):
        """Lets time pass, and then looks at the robot."""
        robot.sleep(seconds)
        self.see(*robot.poll(), robot.state, [(n.id, n.x, n.y) for n in robot.route[:3]])

    def finish(self, robot):
        """Watches until the route has ended, in whatever way."""
        for _ in range(200):
            self.watch(robot, 0.5)
            if robot.state.holding:
                robot.release()
            if robot.state.faults or robot.state.activity in ("arrived", "idle"):
                return self.attempt(robot.wait, 10)
        raise AssertionError(f"the route does not end: {robot.state}")

    def attempt(self, call, *arguments, **options):
        """Makes a call that may be refused, and sees its result or its error."""
        try:
            self.see(call(*arguments, **options))
        except (TrundleError, ValueError) as error:
            self.see([type(error).__name__, str(error)])

    def cli(self, *arguments):
        """Sees the exit code of a verb, and what it prints with `--json`."""
        with contextlib.redirect_stdout(io.StringIO()) as out:
            code = main([str(each) for each in arguments])
        self.see(code)
        if "--json" in arguments:
            self.see(*json.loads(out.getvalue()).items())

    def digests(self):
        return {
            name: hashlib.sha256("\n".join(lines).encode()).hexdigest()[:16]
            for name, lines in sorted(self.streams.items())
        }


def record(scenario, runtime=InProcess):
    """Taps every board of that class at its ports, beneath any damage that a link does."""
    step = runtime.step

    def tapped(board, now_us, from_host, from_motor):
        to_host, to_motors = step(board, now_us, from_host, from_motor)
        recording.note("to_board", now_us, from_host)
        recording.note("to_host", now_us, to_host)
        recording.note("to_motors", now_us, to_motors)
        return to_host, to_motors

    with (
        tempfile.TemporaryDirectory() as folder,
        patch.object(runtime, "step", tapped),
        patch("sys.argv", ["scenario.py"]),  # A log names the program that asks for a stop.
    ):
        recording = Recording(Path(folder))
        scenario(recording)
    return recording


def _plain(value):
    """As JSON. Floats are rounded, because their last bits depend on the order of a sum."""
    if dataclasses.is_dataclass(value):
        names = [each.name for each in dataclasses.fields(value) if each.name[0] != "_"]
        return {type(value).__name__: {name: _plain(getattr(value, name)) for name in names}}
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, float):
        # The offset keeps whole micrometres and their halves away from where rounding flips.
        return round(value + 1.23e-9, 7) + 0.0
    return value
