"""Delta-coded key frames that stay within a stated error of the real track.

A record of the ring is a block: one whole pose, and up to 15 more frames of 10 bytes, each a time
and three 16-bit steps from the frame before. A lookup bisects the blocks and adds up one.

Range budget: a step is at most 32,000 quanta of at most 4,096 µm. Frames are at most 2^25 µs apart
within a block, which so spans under 2^29 µs. Anything longer opens a new block.
"""

from array import array

from trundle.compat import const, micropython, ptr16, ptr32
from trundle.corridor import FURTHEST, LONGEST_US, SLACK, admit, new_doors, open_doors
from trundle.fixed import LARGEST, ONE_Q, clamp, muldiv, wrap_add, wrap_angle
from trundle.pose import EXACT, GAP, INTERPOLATED, TOO_NEW, TOO_OLD, Pose, elapsed_us
from trundle.ring import Ring

_FRAMES = const(16)
_LAP = const(1)
_X = const(2)
_Y = const(3)
_HEADING = const(4)
_COUNT = const(5)
_TIMES = const(6)  # for each frame, twice its time since the first, plus 1 if a gap precedes it
_WIDTH = const(_TIMES + _FRAMES)
_STEPS = const(3 * (_FRAMES - 1))
_BLOCK_BYTES = const(4 * _WIDTH + 2 * _STEPS)
_BIAS = const(1 << 15)
_STANDING = const(2)  # quanta that an encoder may flicker by


@micropython.viper
def _total(steps: object, first: int, frames: int) -> int:
    halves = ptr16(steps)
    total = 0
    for frame in range(frames):
        total += halves[first + 3 * frame] - _BIAS
    return total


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
        super().__init__(max(size_bytes // _BLOCK_BYTES, 2), _WIDTH)
        self._steps = array("H", bytes(2 * _STEPS * self.capacity))
        # Rounding a sample and a frame costs one more quantum, and x and y together √2 < 1.43.
        self._quantum_um = clamp(muldiv(error_um, 100, 143 * (SLACK + 1)), 1, 4096)
        self._quantum_urad = clamp(error_urad // (SLACK + 2), 1, 4096)
        self._doors = new_doors()
        self._key = Pose()  # the last key frame
        self.end = Pose()  # the last sample, where the line from that frame ends for now
        self._span_us = 0  # between those two
        self._standing = False
        self._next = Pose()
        self._floor_us = 0  # all up to here is forgotten
        self._floor_lap = -1

    def add(
        self, stamp_us: int, lap: int, x_um: int, y_um: int, heading_urad: int, gap_us: int
    ) -> None:
        """Follow the track to a later sample."""
        end = self.end
        step_us = elapsed_us(end.stamp_us, end.lap, stamp_us, lap)
        gap = step_us > gap_us or not self.count
        joined = not gap and self._extend(step_us, x_um, y_um, heading_urad)
        if not joined and self._span_us:
            self._keep_end(False)
            joined = not gap and self._extend(step_us, x_um, y_um, heading_urad)
        end.stamp_us = stamp_us
        end.lap = lap
        end.x_um = x_um
        end.y_um = y_um
        end.heading_urad = heading_urad
        if not joined:
            self._span_us = step_us
            self._keep_end(gap)

    def at(self, stamp_us: int, lap: int, pose: Pose) -> int:
        """The pose at a time, which is never EXACT: even a key frame is rounded."""
        rank = self.rank(stamp_us, lap)
        if not rank or elapsed_us(self._floor_us, self._floor_lap, stamp_us, lap) <= 0:
            return TOO_OLD
        if elapsed_us(self.end.stamp_us, self.end.lap, stamp_us, lap) > 0:
            return TOO_NEW
        slot = self.slot(rank - 1)
        block_us = elapsed_us(self.words[slot], self.words[slot + _LAP], stamp_us, lap)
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
        """The first frame after a time, the trail's end last: EXACT, GAP if a gap precedes it."""
        if elapsed_us(self._floor_us, self._floor_lap, stamp_us, lap) < 0:
            stamp_us = self._floor_us
            lap = self._floor_lap
        if not self.count or elapsed_us(self.end.stamp_us, self.end.lap, stamp_us, lap) >= 0:
            return TOO_NEW
        rank = self.rank(stamp_us, lap)
        frame = _FRAMES
        if rank:
            slot = self.slot(rank - 1)
            block_us = elapsed_us(self.words[slot], self.words[slot + _LAP], stamp_us, lap)
            frame = _last_frame_by(self.words, slot, block_us)
        gap = self._read_next(rank, frame, pose)
        pose.place(pose.x_um, pose.y_um, pose.heading_urad)
        return GAP if gap else EXACT

    def forget_through(self, stamp_us: int, lap: int) -> None:
        # A block may hold frames from both sides of that time, so it is hidden, not dropped.
        if elapsed_us(self._floor_us, self._floor_lap, stamp_us, lap) > 0:
            self._floor_us = stamp_us
            self._floor_lap = lap

    def _extend(self, step_us: int, x_um: int, y_um: int, heading_urad: int) -> bool:
        key = self._key
        span_us = self._span_us + step_us if step_us <= LONGEST_US else LARGEST
        if not admit(
            self._doors,
            span_us,
            x_um - key.x_um,
            y_um - key.y_um,
            wrap_angle(heading_urad - key.heading_urad),
            self._quantum_um,
            self._quantum_urad,
        ):
            return False
        self._span_us = span_us
        return True

    def _keep_end(self, gap: bool) -> None:
        """Make the last sample a key frame."""
        end = self.end
        key = self._key
        quantum_um = self._quantum_um
        quantum_urad = self._quantum_urad
        x = _quanta(end.x_um - key.x_um, quantum_um)
        y = _quanta(end.y_um - key.y_um, quantum_um)
        turn = _quanta(wrap_angle(end.heading_urad - key.heading_urad), quantum_urad)
        step = max(abs(x), abs(y), abs(turn))
        span_us = self._span_us
        words = self.words
        slot = self.newest
        frame = words[slot + _COUNT]
        standing = (
            span_us > LONGEST_US // 2
            and step <= _STANDING
            and not gap
            and admit(self._doors, span_us, 0, 0, 0, 1, 1)
        )
        if standing and self._standing:  # however long it stands, the robot uses one block
            words[slot] = end.stamp_us
            words[slot + _LAP] = end.lap
        elif standing:
            self._open_block(key, False)
        elif frame == _FRAMES or step > FURTHEST or span_us > LONGEST_US or not self.count:
            self._open_block(end, gap)
        else:
            words[slot + _COUNT] = frame + 1
            times = slot + _TIMES + frame
            words[times] = 2 * ((words[times - 1] >> 1) + span_us) + gap
            first = slot // _WIDTH * _STEPS + 3 * (frame - 1)
            self._steps[first] = x + _BIAS
            self._steps[first + 1] = y + _BIAS
            self._steps[first + 2] = turn + _BIAS
            key.x_um += x * quantum_um
            key.y_um += y * quantum_um
            key.heading_urad = wrap_angle(key.heading_urad + turn * quantum_urad)
        self._standing = standing
        self._span_us = 0
        open_doors(self._doors)

    def _open_block(self, pose: Pose, gap: bool) -> None:
        slot = self.claim(self.end.stamp_us, self.end.lap)
        words = self.words
        key = self._key
        words[slot + _X] = key.x_um = pose.x_um
        words[slot + _Y] = key.y_um = pose.y_um
        words[slot + _HEADING] = key.heading_urad = pose.heading_urad
        words[slot + _COUNT] = 1
        words[slot + _TIMES] = int(gap)

    def _read(self, slot: int, frame: int, pose: Pose) -> int:
        """Decode a frame's time, position and heading. Return 1 if a gap precedes it."""
        words = self.words
        time = words[slot + _TIMES + frame]
        pose.stamp_us = wrap_add(words[slot], time >> 1)
        pose.lap = words[slot + _LAP] + (pose.stamp_us < words[slot])
        steps = self._steps
        first = slot // _WIDTH * _STEPS
        pose.x_um = words[slot + _X] + _total(steps, first, frame) * self._quantum_um
        pose.y_um = words[slot + _Y] + _total(steps, first + 1, frame) * self._quantum_um
        turn_urad = _total(steps, first + 2, frame) * self._quantum_urad
        pose.heading_urad = wrap_angle(words[slot + _HEADING] + turn_urad)
        return time & 1

    def _read_next(self, rank: int, frame: int, pose: Pose) -> int:
        """Decode what follows a frame of the block before `rank`."""
        slot = self.slot(rank - 1)
        if frame + 1 < self.words[slot + _COUNT]:
            return self._read(slot, frame + 1, pose)
        if rank < self.count:
            return self._read(self.slot(rank), 0, pose)
        end = self.end
        pose.stamp_us = end.stamp_us
        pose.lap = end.lap
        pose.x_um = end.x_um
        pose.y_um = end.y_um
        pose.heading_urad = wrap_angle(end.heading_urad)
        return 0


def _quanta(offset: int, quantum: int) -> int:
    reach = (FURTHEST + 1) * quantum
    return (clamp(offset, -reach, reach) + (quantum >> 1)) // quantum
