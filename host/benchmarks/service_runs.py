"""Measures the service: how soon a stop reaches the motors, and whether its memory grows."""

import gc
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.unpaced import Unpaced
from trundle_host.client import Node, Robot, connect
from trundle_host.client.connect import own
from trundle_host.client.remote import rpc
from trundle_host.client.remote.address import Address
from trundle_host.log.series import open_runs
from trundle_host.model.route import ORIGIN
from trundle_host.runtimes import open_runtime
from trundle_host.runtimes.virtual import VirtualBoard
from trundle_host.service.folder import Folder, Rotation
from trundle_host.service.server import Server
from trundle_host.service.service import Service
from trundle_host.settings import load_settings

PATIENT = ("safety.overrun_s=2", "safety.motor_timeout_s=2", "safety.host_timeout_s=2")
_WATCHERS = """
import sys
from trundle_host.client import connect
robots = [connect(sys.argv[1], take_over=False) for _ in range(int(sys.argv[2]))]
print(flush=True)
sys.stdin.read()
"""
_LAP = [(3, 0), (3, 2), (0, 2), (0, 0)]
_BEAT_EVERY_TICKS = 50


class Latencies(NamedTuple):
    stops_s: list[float]  # from the call to the first motor frame of zeros
    lost_ticks: int


class Memory(NamedTuple):
    hours: float
    resident_mb: float
    objects: int
    missions: int


def stop_latencies(stops: int, watchers: int) -> Latencies:
    """Emergency stops of a jogging virtual board. One of the watchers never reads."""
    with ExitStack() as stack:
        logs = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        board = stack.enter_context(VirtualBoard(load_settings(None, PATIENT)))
        serve = "-m", "trundle_host", "serve", "--on", board.port, "--logs", str(logs)
        with python_process(*serve) as on, ExitStack() as clients:
            if watchers:
                clients.enter_context(python_process("-c", _WATCHERS, on, str(watchers - 1)))
                clients.enter_context(_deaf_client(on))
            robot = clients.enter_context(connect(on, start=ORIGIN))
            stops_s = [time_a_stop(robot, board, robot.emergency_stop) for _ in range(stops)]
        lost = sum(chunk.lost for run in open_runs([logs]) for chunk in run.chunks())
    return Latencies(stops_s, lost)


def memory_over(hours: float, rate_hz: int, on: str, samples: int = 8) -> Iterator[Memory]:
    """A service and its clients in this process, on missions as fast as they will run."""
    settings = load_settings(None, [f"loop.rate_hz={rate_hz}", "safety.host_timeout_s=20"])
    with ExitStack() as stack:
        logs = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        runtime = stack.enter_context(Unpaced(open_runtime(on, settings), 15))
        owner = own(runtime, relay=True)
        runtime.expects_beats = lambda: owner.commander is not None
        folder = Folder(logs, Rotation(file_s=900, folder_bytes=20e6))
        address = Address("loopback", logs / "robot.key")
        service = stack.enter_context(Service(owner, folder, start=ORIGIN))
        stack.enter_context(Server(owner, address))
        threading.Thread(target=service.run, args=[lambda: True], daemon=True).start()
        stack.callback(service.stop)
        missions = 0
        for sample in range(1, samples + 1):
            while runtime.now() < 3600 * hours * sample / samples:
                _mission(str(address), missions)
                missions += 1
            gc.collect()
            yield Memory(runtime.now() / 3600, resident_mb_now(), len(gc.get_objects()), missions)


def _mission(on: str, number: int) -> None:
    """Each has a client of its own, which drives laps, extends them, and is stopped once."""
    lap = [Node(x, y, f"mission {number} node {index}") for index, (x, y) in enumerate(_LAP)]
    with connect(on, take_over=False) as robot:
        robot.follow(lap * 2)
        robot.extend(lap)
        robot.protective_stop()
        robot.resume()
        for tick, state in enumerate(robot.states()):
            if state.faults or state.activity == "arrived":
                break
            if not tick % _BEAT_EVERY_TICKS:
                # Any call is a heartbeat. The client's own come in real time, too slowly.
                robot.host_s(0)
        robot.wait()


def time_a_stop(robot: Robot, board: VirtualBoard, stop: Callable[[], None]) -> float:
    controller, stopped_s = board.controller, list[float]()
    receive = controller.receive

    def note_zeros(data: bytes) -> None:
        receive(data)
        if controller.speeds == (0, 0):
            stopped_s.append(time.perf_counter())

    robot.clear()
    while controller.speeds == (0, 0):
        robot.jog(0.2, 0)
    robot.jog(0.2, 0)
    time.sleep(random.uniform(0, 0.01))  # so that it falls anywhere in a tick
    vars(controller)["receive"] = note_zeros
    asked_s = time.perf_counter()
    stop()
    while not stopped_s:
        time.sleep(0.001)
    del vars(controller)["receive"]
    return stopped_s[0] - asked_s


@contextmanager
def python_process(*arguments: str) -> Iterator[str]:
    """Python with these arguments. Gives its first line of output."""
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, *arguments], stdin=pipe, stdout=pipe) as process:
        try:
            assert process.stdout is not None
            yield process.stdout.readline().decode().strip()
        finally:
            process.terminate()


@contextmanager
def _deaf_client(on: str) -> Iterator[None]:
    address = Address.parse(on)
    assert address is not None
    connection, secret = address.connect()
    with closing(connection):
        hello = rpc.message(method="hello", params=rpc.Hello(rpc.VERSION, secret), id=0)
        connection.sendall(rpc.encode(hello))
        yield


def resident_mb_now() -> float:
    """On Linux."""
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmRSS:")[2].split()[0]) / 1024
