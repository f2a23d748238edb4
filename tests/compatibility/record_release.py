"""How the files in release-0.1.0 were made. It uses that release's names, and runs with it alone:

    PYTHONPATH=RELEASE/firmware:RELEASE/host python record_release.py FOLDER

Never make those files again: they stand for what users have.
"""

import hashlib
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from trundle_host.link.channel import Channel
from trundle_host.sources import config_file

from trundle.link import wire
from trundle_host.client import Edge, Node, Pose, connect
from trundle_host.runtimes.cpython import InProcess, MemoryBoard
from trundle_host.settings import load_settings

SETTINGS = load_settings(
    None, ["robot.track_m=0.35", "limits.speed_m_s=0.8", "motor.baud=230400", "corner.radius_m=0.4"]
)
START = Pose(1000, 0, 0)
ROUTE = [
    Node(1000, 0, "dock"),
    Node(1001, 0, "Café"),
    Node(1001, 1, "shelf", stop=True, edge=Edge(0.5, 0.6)),
    Node(1001, 0.7, "back", heading_deg=45, edge=Edge(reverse=True)),
]


class Tapped(InProcess):
    """Keeps each request as it was on the wire, and each record that answered one."""

    def __init__(self):
        super().__init__(SETTINGS, START, board=MemoryBoard())
        self.lines, self.ticks, self.channel = {}, 0, None

    def exchange(self, data):
        for frame in re.findall(rb"[^~]+", data):
            plain = bytearray(frame)
            wire.decode(plain, len(plain))
            kind = plain[0] & 15
            if kind == wire.HELLO:
                self.channel = Channel("", plain[1] | plain[2] << 8)
            if kind in (wire.HELLO, wire.COMMAND):
                self.lines.setdefault(("host", plain[3]), f"{self.ticks} host {frame.hex()}")
        answer = super().exchange(data)
        for record in self.channel.receive(answer):
            if record[2] != wire.RECORD_TICK:
                self.lines.setdefault(record[2:4], f"{self.ticks} board {record.hex()}")
        self.ticks += 1
        return answer


def use_every_command(robot):
    """With time to spare after each motion, so that another core may take longer over it."""
    robot.jog(0.05, 0)
    robot.sleep(2)
    robot.set_pose(START)
    robot.limit_speed(0.7)
    robot.follow([*ROUTE[:3], Node(1003, 1, "dropped")])
    robot.replace(2, ROUTE[3:])
    robot.sleep(0.7)
    robot.fix(robot.state.pose._replace(y_m=0.004), robot.state.time_s)
    for stop in (robot.pause, robot.protective_stop):
        robot.sleep(0.3)
        stop()
        robot.sleep(0.3)
        robot.resume()
    robot.sleep(13)
    robot.history.at(robot.now() - 1)
    robot.follow([(1001, 0.7), (1002, 1.7)])
    robot.cancel()
    robot.sleep(1)
    robot.emergency_stop()
    robot.sleep(1)
    robot.clear()


def trundle(*words):
    command = [sys.executable, "-m", "trundle_host", *words]
    return subprocess.run(command, capture_output=True, check=False).stdout


def main(folder):
    (folder / "trundle.cfg").write_bytes(config_file(SETTINGS))
    board, log = Tapped(), folder / "run.mcap"
    with connect(board, SETTINGS, start=START, log=log) as robot:
        use_every_command(robot)
    (folder / "session.txt").write_text("\n".join([*board.lines.values(), ""]))
    results = {verb: json.loads(trundle(verb, log, "--json")) for verb in ("check", "inspect")}
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("run.csv", "run.tum"):
            trundle("export", log, Path(scratch, name))
            data = Path(scratch, name).read_bytes()
            results[name] = [data.split(b"\n")[0].decode(), hashlib.sha256(data).hexdigest()]
    (folder / "results.json").write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
