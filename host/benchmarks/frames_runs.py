"""Lookup time and memory of `Frames` and of tf2's `BufferCore`, on one tree.

tf2 comes from Debian's python3-tf2, which only the system's Python can import. So this file is run
as a script, once for each case, and imports nothing of the host.
"""

import ctypes
import gc
import json
import math
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import trundle
from trundle.poses.frames import Frames

SYSTEM_PYTHON = "/usr/bin/python3"
RATE_HZ = 100
CHAIN = ("map", "odom", "base_link", "lift", "camera")

_START_S = 1_700_000_000
_LOOKUPS = 2000


class Tf2:
    """`BufferCore` with the calls of `Frames`. A lookup that it refuses raises."""

    def __init__(self, keep_s: float) -> None:
        import genpy
        import tf2_py
        from geometry_msgs.msg import TransformStamped

        self.core = tf2_py.BufferCore(genpy.Duration.from_sec(keep_s))
        self._message, self._time = TransformStamped, genpy.Time

    def stamp(self, t_s: float | None) -> Any:
        return self._time(*divmod(round((t_s or 0) * 1e6) * 1000, 10**9))

    def push(self, frame: str, parent: str, t_s: float | None, xyz: Any, xyzw: Any) -> None:
        """Without a time, the frame is fixed."""
        message = self._message()
        message.header.frame_id, message.header.stamp = parent, self.stamp(t_s)
        message.child_frame_id = frame
        move, turn = message.transform.translation, message.transform.rotation
        (move.x, move.y, move.z), (turn.x, turn.y, turn.z, turn.w) = xyz, xyzw
        (self.core.set_transform_static if t_s is None else self.core.set_transform)(message, "")

    def lookup(self, frame: str, in_frame: str, t_s: float | None) -> Any:
        return self.core.lookup_transform_core(in_frame, frame, self.stamp(t_s))


@cache
def has_tf2() -> bool:
    command = [SYSTEM_PYTHON, "-c", "import tf2_py, genpy, geometry_msgs.msg"]
    if not Path(SYSTEM_PYTHON).exists():
        return False
    return not subprocess.run(command, capture_output=True).returncode


def run_beside_tf2(
    script: str, request: object, allocator: str = "pymalloc", needs_tf2: bool = True
) -> Any:
    """A script's JSON answer to a JSON request, on the Python that has tf2 if it needs that."""
    folders = (Path(trundle.__file__).parents[1], Path(__file__).parent)
    path = os.pathsep.join(map(str, folders))
    done = subprocess.run(
        [SYSTEM_PYTHON if needs_tf2 and has_tf2() else sys.executable, script],
        input=json.dumps(request),
        env={**os.environ, "PYTHONPATH": path, "PYTHONMALLOC": allocator},
        capture_output=True,
        text=True,
        check=True,
    )
    return json.loads(done.stdout)


def measure(subject: str, history_s: float) -> dict[str, float]:
    """Processor time in µs and memory in KB, for "Frames", "trail" or "tf2"."""
    needs_tf2 = subject == "tf2"  # The others need NumPy, which the system's Python may lack.
    timed = run_beside_tf2(__file__, (subject, history_s), "pymalloc", needs_tf2)
    # glibc counts Python's objects only with `malloc`. That is slower, so it has a run of its own.
    weighed = run_beside_tf2(__file__, (subject, history_s), "malloc", needs_tf2)
    return {**timed, "memory_kb": weighed["memory_kb"]}


def _measure_here(subject: str, history_s: float) -> dict[str, float]:
    poses = round(history_s * RATE_HZ) + 1
    pushes = poses * (len(CHAIN) - 1)

    def filled() -> Any:
        tree: Any
        if subject == "trail":
            tree = Frames(RATE_HZ, trail_bytes=max(512, poses // 2))
        else:
            tree = Tf2(history_s) if subject == "tf2" else Frames(poses)
        for step in range(poses):
            for depth, frame in enumerate(CHAIN[1:]):
                angle = 0.2 * step / RATE_HZ + depth
                position = (math.cos(angle), math.sin(angle), 0.1 * depth)
                turn = (0, 0, math.sin(angle / 2), math.cos(angle / 2))
                tree.push(frame, CHAIN[depth], _START_S + step / RATE_HZ, position, turn)
        return tree

    filled()  # so that imports are not counted
    before_kb, began_s = _allocated_kb(), time.process_time()
    tree = filled()
    push_us = (time.process_time() - began_s) * 1e6 / pushes
    memory_kb = _allocated_kb() - before_kb

    def one_by_one(times_s: list[float]) -> Any:
        return [tree.lookup(CHAIN[-1], CHAIN[0], t_s) for t_s in times_s]

    def at_once(times_s: list[float]) -> Any:
        return tree.lookup_many(CHAIN[-1], CHAIN[0], times_s).found

    def lookup_us(look_up: Callable[[list[float]], Any], oldest_s: float) -> float:
        draw = random.Random(0)
        times_s = [_START_S + history_s - draw.uniform(0, oldest_s) for _ in range(_LOOKUPS)]
        rounds = []
        for _ in range(3):
            began_s = time.process_time()
            found = look_up(times_s)
            rounds.append(time.process_time() - began_s)
            assert all(found)
        return min(rounds) * 1e6 / _LOOKUPS

    return {
        "recent_us": lookup_us(one_by_one, 0.1),
        "any_us": lookup_us(one_by_one, history_s),
        # tf2 has no call for many times, so its users loop.
        "many_us": lookup_us(one_by_one if subject == "tf2" else at_once, history_s),
        "push_us": push_us,
        "memory_kb": memory_kb,
    }


def _allocated_kb() -> float:
    """By glibc's `mallinfo2`: what is in use on the heap, and in blocks mapped by themselves."""

    class Counts(ctypes.Structure):
        _fields_ = (("words", ctypes.c_size_t * 10),)

    gc.collect()
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = Counts
    words = mallinfo2().words
    return float(words[7] + words[4]) / 1024


if __name__ == "__main__":
    json.dump(_measure_here(*json.load(sys.stdin)), sys.stdout)
