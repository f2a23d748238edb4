"""Two clients of a service.

A served board runs in real time, so its heartbeats and its session's number differ from run to
run. Here time passes only with a command or when the scenario allows it, and the stream
`commands` stands in for the bytes of the host link.
"""

import dataclasses
import math
import re
import threading
from contextlib import contextmanager

from compatibility.recording import HOME
from compatibility.scenarios.robots import BRISK
from support.served import serving
from trundle.link import wire
from trundle_host.client import Node, connect
from trundle_host.runtimes.cpython import InProcess
from trundle_host.settings import load_settings
from trundle_host.wire.channel import unseal

_TICKS_AT_ONCE = 2  # enough for the board to answer
_WALL_CLOCK = ("time_s", "monotonic_s")


class _GatedBoard(InProcess):
    def __init__(self, run):
        settings = [*BRISK, "loop.queue_nodes=8", "safety.host_timeout_s=60"]
        super().__init__(load_settings(None, settings), HOME)
        self._run = run
        self._unsent = b""
        self._until_s = 0.0
        self._greeted = False
        self._standing = threading.Condition()

    def exchange(self, data):
        self._unsent += data
        commands = list(_commands_in(data))
        for command in commands:
            self._run.note("commands", round(self.now() * 1e6), command)
        with self._standing:
            if commands:
                self._greeted = True
            elif self._greeted and self.now() >= self._until_s:
                self._standing.notify_all()
                return b""
        answer = b""
        for _ in range(_TICKS_AT_ONCE):
            answer += super().exchange(self._unsent)
            self._unsent = b""
        return answer

    def run_until(self, time_s):
        """Returns once the service has read all that the board said, and has no more to ask."""
        with self._standing:
            self._until_s = time_s
            assert self._standing.wait(60)

    def run_freely(self):
        self._until_s = math.inf


def _commands_in(data):
    """The words of each, without its sequence number."""
    for part in data.split(bytes([wire.END])):
        if (frame := unseal(part)) and frame[0] & 0xF == wire.COMMAND:
            yield frame[wire.HEAD_SIZE + 1 :]


@contextmanager
def _served(run):
    """Gives the client in command, another one, and a function to watch with until a time."""
    board = _GatedBoard(run)

    def watch(robot, until_s):
        board.run_until(until_s)
        run.see([node.id for node in robot.route])  # its reply follows the last tick
        for each in (*robot.poll(), robot.state):
            times = {name: 0 for name in _WALL_CLOCK if hasattr(each, name)}
            run.see(dataclasses.replace(each, **times))

    with (
        serving(run.folder / "logs", board) as served,
        connect(served.on, start=HOME) as driver,
        connect(served.on, take_over=False) as watcher,
    ):
        try:
            watch(watcher, 1)
            yield driver, watcher, watch
            streams = {name: list(run.streams[name]) for name in ("commands", "to_motors")}
        finally:
            board.run_freely()  # a client brakes as it closes, which takes time
    seen = (line.replace(served.on, "ADDRESS") for line in run.streams["seen"])
    streams["seen"] = [re.sub(r"[^ ]+ \(process \d+\)", "CLIENT", line) for line in seen]
    run.streams = streams


def shared(run):
    zigzag = [Node(n * 0.4, n % 2 * 0.1, f"n{n}", hold=n == 9) for n in range(14)]
    with _served(run) as (driver, watcher, watch):
        # With `go`, two threads would race to send the nodes and the resume.
        driver.follow(zigzag, go=False)
        watch(driver, 2)
        driver.resume()
        watch(watcher, 3)
        run.attempt(watcher.cancel)
        watcher.protective_stop()
        watch(driver, 4)
        run.attempt(driver.resume, 0)
        watcher.resume()
        watch(driver, 9)
        driver.replace("n11", [Node(5, 1, "aside")])
        watch(driver, 10)
        driver.limit_speed(0.6)
        driver.resume()
        watch(driver, 11)
        driver.extend([Node(6, 1, "beyond", heading_deg=90)])
        watch(watcher, 19)
        watch(driver, 19)


def rerouted(run):
    with _served(run) as (driver, watcher, watch):
        driver.follow([Node(0, 0, "A"), Node(4, 0, "B"), Node(4, 2, "C")], go=False)
        watch(driver, 1.5)
        driver.resume()
        watch(driver, 2.5)
        driver.reroute([driver.state.pose[:2], Node(3, 0, "D"), Node(3, -1, "E")])
        watch(driver, 4)
        watcher.emergency_stop()
        watch(watcher, 5)
        run.attempt(driver.wait)
        watcher.clear()
        watcher.resume()
        watch(driver, 10)
        driver.limit_acceleration(0.5)
        driver.jog(0.3, 1)
        watch(watcher, 12)


SCENARIOS = [shared, rerouted]
