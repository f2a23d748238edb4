"""Delta-coded key frames that stay within a stated error of the poses that were pushed.

A record of the ring is a block: one whole pose, and up to 15 more frames of 10 bytes, each a time
and three 16-bit steps from the frame before. A lookup finds its block by bisection, and sums the
steps in it.

Range budget: a step is at most 32,000 quanta of at most 4,096 µm. Frames are at most 2^25 µs apart
within a block, which so spans under 2^29 µs. Anything longer opens a new block.
"""

from array import array

from trundle.compat import const, micropython, ptr16, ptr32
from trundle.fixed import ONE_Q, clamp, muldiv, wrap_add, wrap_angle
from trundle.poses import swinging_door
from trundle.poses.pose import (
    EXACT,
    GAP,
    INTERPOLATED,
    TOO_NEW,
    TOO_OLD,
    Pose,
    elapsed_us,
)
from trundle.poses.ring import HEADING, LAP, Ring, X, Y
from trundle.poses.swinging_door import BIAS, KEY, LONGEST_US, QUANTUM, SLACK, SPAN

_FRAMES = const(16)
# A block begins with a whole pose. Then come the number of its frames, and for each frame twice the
# time since the first. The first frame has a 1 there if a gap precedes it.
_COUNT = const(5)
_TIMES = const(6)
_WIDTH = const(_TIMES + _FRAMES)
STEPS = const(3 * (_FRAMES - 1))
BLOCK_BYTES = const(4 * _WIDTH + 2 * STEPS)
_HALF_WRAP = const(1 << 29)


@micropython.viper
def _walk(start: int, steps: object, first: int, frames: int, quantum: int) -> int:
    """Where so many steps lead, on a scale that wraps in ±2^29."""
    halves = ptr16(steps)
    for frame in range(frames):
        start += (halves[first + 3 * frame] - int(BIAS)) * quantum
        if start >= _HALF_WRAP:
            start = start - _HALF_WRAP - _HALF_WRAP
        elif start < 0 - _HALF_WRAP:
            start = start + _HALF_WRAP + _HALF_WRAP
    return start


@micropython.viper
def _last_frame_by(blocks: object, slot: int, past_us: int) -> int:
    words = ptr32(blocks)
    frame: int = words[slot + _COUNT] - 1
    while words[slot + _TIMES + frame] >> 1 > past_us:
        frame -= 1
    return frame


class Trail(Ring):
    """Give one to a `History`, which fills it."""

    def __init__(
        self, size_bytes: int = 16_384, error_um: int = 10_000, error_urad: int = 17_453
    ) -> None:
        super().__init__(max(size_bytes // BLOCK_BYTES, 2), _WIDTH)
        size = STEPS * self.capacity  # As for `words`, a range saves heap, if it fits 16 bits.
        self._steps = array("H", range(size)) if size <= 0xFFFF else array("H", [0] * size)
        # Choose the quantum so that the error stays within its bound. Rounding adds one quantum to
        # SLACK, and the errors of x and y combine to √2 < 1.43 times that.
        self.line = swinging_door.new_line(
            clamp(muldiv(error_um, 100, 143 * (SLACK + 1)), 1, 4096),
            clamp(error_urad // (SLACK + 2), 1, 4096),
        )
        self.bent = False  # Each key frame sets this, for a caller that budgets its ticks.
        self._standing = False
        self._next = Pose()
        self._floor_us = 0  # Everything up to this time is forgotten.
        self._floor_lap = -1

    def bend(self, records: "array[int]", slot: int, gap_us: int) -> None:
        """Start a new key frame, for a sample that `swinging_door.extend` has refused."""
        self.bent = True
        line = self.line
        if line[SPAN]:
            self._keep_end()
            if swinging_door.extend(line, records, slot, gap_us):
                return
        # The sample follows a gap, or is too far for one step, so it opens a block.
        step_us = elapsed_us(line[0], line[LAP], records[slot], records[slot + LAP])
        for word in range(HEADING + 1):
            line[word] = records[slot + word]
        self._open_block(0, step_us > gap_us or not self.count)
        self._standing = False
        swinging_door.restart(line)

    def at(self, stamp_us: int, lap: int, pose: Pose) -> int:
        """The pose at a time, which is never EXACT: even a key frame is rounded."""
        rank = self.rank(stamp_us, lap)
        if not rank or elapsed_us(self._floor_us, self._floor_lap, stamp_us, lap) <= 0:
            return TOO_OLD
        if elapsed_us(self.line[0], self.line[LAP], stamp_us, lap) > 0:
            return TOO_NEW
        slot = self.slot(rank - 1)
        block_us = elapsed_us(self.words[slot], self.words[slot + LAP], stamp_us, lap)
        frame = _last_frame_by(self.words, slot, block_us)
        later = self._next
        gap = self._read_next(rank, frame, later)
        if gap and block_us > self.words[slot + _TIMES + frame] >> 1:
            return GAP
        self._read(slot, frame, pose)
        past_us = elapsed_us(pose.stamp_us, pose.lap, stamp_us, lap)
        span_us = elapsed_us(pose.stamp_us, pose.lap, later.stamp_us, later.lap)
        fraction_q = muldiv(ONE_Q, past_us, max(span_us, 1))
        pose.slide(later.x_um, later.y_um, later.heading_urad, fraction_q)
        pose.stamp_us = stamp_us
        pose.lap = lap
        return INTERPOLATED

    def after(self, stamp_us: int, lap: int, pose: Pose) -> int:
        """The next frame after a time, or the trail's end. Returns GAP if a gap precedes it."""
        if elapsed_us(self._floor_us, self._floor_lap, stamp_us, lap) < 0:
            stamp_us = self._floor_us
            lap = self._floor_lap
        if not self.count or elapsed_us(self.line[0], self.line[LAP], stamp_us, lap) >= 0:
            return TOO_NEW
        rank = self.rank(stamp_us, lap)
        frame = _FRAMES
        if rank:
            slot = self.slot(rank - 1)
            block_us = elapsed_us(self.words[slot], self.words[slot + LAP], stamp_us, lap)
            frame = _last_frame_by(self.words, slot, block_us)
        gap = self._read_next(rank, frame, pose)
        pose.place(pose.x_um, pose.y_um, pose.heading_urad)
        return GAP if gap else EXACT

    def read_end(self, pose: Pose) -> None:
        """The last sample, where the line from the last key frame ends for now."""
        line = self.line
        pose.stamp_us = line[0]
        pose.lap = line[LAP]
        pose.x_um = line[X]
        pose.y_um = line[Y]
        pose.heading_urad = wrap_angle(line[HEADING])

    def forget_through(self, stamp_us: int, lap: int) -> None:
        # A block may hold frames from both sides of that time, so it is hidden, not dropped.
        if elapsed_us(self._floor_us, self._floor_lap, stamp_us, lap) > 0:
            self._floor_us = stamp_us
            self._floor_lap = lap

    def _keep_end(self) -> None:
        """Make the last sample a key frame."""
        line = self.line
        span_us = line[SPAN]
        words = self.words
        slot = self.newest
        frame = words[slot + _COUNT]
        standing = span_us > LONGEST_US // 2 and swinging_door.allows_standing(line)
        if standing and self._standing:  # However long the robot stands, it uses one block.
            words[slot] = line[0]
            words[slot + LAP] = line[LAP]
        elif standing or frame == _FRAMES:
            self._open_block(KEY if standing else 0, False)
        else:
            words[slot + _COUNT] = frame + 1
            times = slot + _TIMES + frame
            words[times] = 2 * ((words[times - 1] >> 1) + span_us)
            swinging_door.keep(line, self._steps, slot // _WIDTH * STEPS + 3 * (frame - 1))
        self._standing = standing
        swinging_door.restart(line)

    def _open_block(self, source: int, gap: bool) -> None:
        """Open one at the last sample's time. `source` is 0 for its pose, or KEY for the key's."""
        line = self.line
        words = self.words
        slot = self.claim(line[0], line[LAP])
        line[KEY + HEADING] = wrap_angle(line[KEY + HEADING])
        for word in range(X, HEADING + 1):
            words[slot + word] = line[KEY + word] = line[source + word]
        words[slot + _COUNT] = 1
        words[slot + _TIMES] = int(gap)

    def _read(self, slot: int, frame: int, pose: Pose) -> int:
        """Decode a frame's time, position and heading. Return 1 if a gap precedes it."""
        words = self.words
        time = words[slot + _TIMES + frame]
        pose.stamp_us = wrap_add(words[slot], time >> 1)
        pose.lap = words[slot + LAP] + (pose.stamp_us < words[slot])
        steps = self._steps
        first = slot // _WIDTH * STEPS
        quantum_um = self.line[QUANTUM + X]
        pose.x_um = _walk(words[slot + X], steps, first, frame, quantum_um)
        pose.y_um = _walk(words[slot + Y], steps, first + 1, frame, quantum_um)
        pose.heading_urad = wrap_angle(
            _walk(words[slot + HEADING], steps, first + 2, frame, self.line[QUANTUM + HEADING])
        )
        return time & 1

    def _read_next(self, rank: int, frame: int, pose: Pose) -> int:
        """Decode what follows a frame of the block before `rank`."""
        slot = self.slot(rank - 1)
        if frame + 1 < self.words[slot + _COUNT]:
            return self._read(slot, frame + 1, pose)
        if rank < self.count:
            return self._read(self.slot(rank), 0, pose)
        self.read_end(pose)
        return 0
