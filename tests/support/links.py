"""Boards and host links for tests: real sizes, and lost frames."""

import random
import re

from trundle_host.log import open_log
from trundle_host.log.model import join
from trundle_host.model.route import ORIGIN
from trundle_host.runtimes import Runtime
from trundle_host.runtimes.cpython import InProcess, MemoryBoard
from trundle_host.settings import load_settings

HOME = ORIGIN
CORNER = [(0, 0), (1, 0), (1, 1)]


def small_board(*settings, start=HOME, clock_us=0):
    """The firmware in this process, with the ring and window of a Pico."""
    return InProcess(load_settings(None, settings), start, clock_us, MemoryBoard())


def whole(path):
    """A log without holes, as one chunk."""
    chunks = list(open_log(path).chunks())
    assert not any(chunk.lost for chunk in chunks)
    return join(chunks)


class Lossy(Runtime):
    """Drops, damages or repeats a share of the frames each way. Set `cut` to drop them all."""

    def __init__(self, runtime, share=0.0, seed=0):
        self.runtime = runtime
        self.where = runtime.where
        self.share = share
        self.random = random.Random(seed)
        self.cut = ""  # "up" for those to the board, "down", or both
        self.harmed = 0

    def exchange(self, data):
        answer = self.runtime.exchange(b"" if "up" in self.cut else self._harm(data))
        return b"" if "down" in self.cut else self._harm(answer)

    def _harm(self, data):
        frames = []
        for frame in re.findall(rb"~?[^~]+~?", data):
            if self.random.random() < self.share:
                self.harmed += 1
                at = self.random.randrange(len(frame))
                flipped = bytes([frame[at] ^ 1 << self.random.randrange(8)])
                damaged = frame[:at] + flipped + frame[at + 1 :]
                frame = self.random.choice([b"", damaged, frame[:at], frame + frame])
            frames.append(frame)
        return b"".join(frames)

    def now(self):
        return self.runtime.now()

    def known_pose(self):
        return self.runtime.known_pose()

    def truth(self, now_us):
        return self.runtime.truth(now_us)

    def close(self):
        self.runtime.close()
