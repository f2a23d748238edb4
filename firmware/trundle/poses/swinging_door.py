"""Whether a straight line in time still passes close to every sample since a key frame.

This is the swinging-door test. Each sample narrows the slopes that a line from the key frame may
have, by a door above and a door below on each of x, y and heading. So six doors summarise any
number of samples, and a step takes the same time however long the line is.

Range budget: values are in quanta, within ±2^15, and spans within 2^25 µs. Their products are
formed from halves of the span, and stay under 2^29. Viper on x64 reads a negative word as unsigned,
so signed words are only copied, or subtracted modulo 2^30.
"""

from array import array

from trundle.compat import const, micropython, ptr16, ptr32

SLACK = const(31)  # quanta that a line may miss a sample by, on each axis
LONGEST_US = const(1 << 25)
_FURTHEST = const(32_000)  # quanta

# The words of a line's state. It begins with its last sample, as a record of the history. Viper
# needs its constants in its own module, so those of `ring` and `fixed` are spelled again here.
STAMP = const(0)
LAP = const(1)
X = const(2)
Y = const(3)
HEADING = const(4)
SPAN = const(5)  # The time from the key frame to that sample.
# The next four are offsets, to which X, Y or HEADING is added.
KEY = const(4)  # The key frame's pose.
QUANTUM = const(7)  # The size of a quantum.
STEP = const(10)  # The last sample's quanta from the key frame, plus BIAS.
_TRIAL = const(13)  # The same for the sample that is being tested.
_DOORS = const(18)  # Each of the six doors has the value and the time that it passes through.

BIAS = const(1 << 15)  # keeps a count of quanta positive
_FLICKER = const(2)  # quanta by which a standing robot's encoders may waver
_LARGEST = const(0x3FFF_FFFF)
_HALF_WRAP = const(1 << 29)
_PI_URAD = const(3_141_593)
_TURN_URAD = const(6_283_185)
_MOST_TURN_URAD = const(3_000_000)  # under π, so that the short way round is the way it went


def new_line(quantum_um: int, quantum_urad: int) -> "array[int]":
    line = array("i", [0] * (_DOORS + 12))
    line[QUANTUM + X] = line[QUANTUM + Y] = quantum_um
    line[QUANTUM + HEADING] = quantum_urad
    line[LAP] = _LARGEST  # So the first sample cannot extend the empty line.
    return line


@micropython.viper
def restart(state: object) -> int:
    """Open the doors wide, for a new key frame at the time of the last sample."""
    line = ptr32(state)
    line[SPAN] = 0
    for door in range(6):
        line[_DOORS + 2 * door] = BIAS + 1
        line[_DOORS + 2 * door + 1] = 0
    return 0


@micropython.viper
def keep(state: object, steps: object, first: int) -> int:
    """Write the last sample's three steps at `first`, and move the key frame by them."""
    line = ptr32(state)
    halves = ptr16(steps)
    for axis in range(X, HEADING + 1):
        halves[first + axis - X] = line[STEP + axis]
        key = ((line[KEY + axis] + _HALF_WRAP) & _LARGEST) - _HALF_WRAP
        key += (line[STEP + axis] - BIAS) * line[QUANTUM + axis]
        if key >= _HALF_WRAP:
            key = key - _HALF_WRAP - _HALF_WRAP
        elif key < 0 - _HALF_WRAP:
            key = key + _HALF_WRAP + _HALF_WRAP
        line[KEY + axis] = key
    return 0


@micropython.viper
def allows_standing(state: object) -> bool:
    """Whether the key frame's own pose is close to every sample, and very close to the last."""
    line = ptr32(state)
    for axis in range(X, HEADING + 1):
        if line[STEP + axis] > BIAS + _FLICKER or line[STEP + axis] < BIAS - _FLICKER:
            return False
    for door in range(6):  # noqa: SIM110
        if line[_DOORS + 2 * door] < BIAS:
            return False
    return True


@micropython.viper
def extend(state: object, records: object, slot: int, gap_us: int) -> bool:
    """Let the line end at the record in `slot`, if it can and there is no gap before it."""
    line = ptr32(state)
    words = ptr32(records)
    stamp_us = words[slot + STAMP]
    step_us = (stamp_us - line[STAMP]) & _LARGEST
    lap = words[slot + LAP]
    if stamp_us < line[STAMP]:
        lap -= 1
    if lap != line[LAP] or step_us > gap_us or step_us > LONGEST_US - line[SPAN]:
        return False
    span_us = line[SPAN] + step_us
    span_high = span_us >> 12
    span_low = span_us & 0xFFF
    door = _DOORS
    for axis in range(X, HEADING + 1):
        offset = (words[slot + axis] - line[KEY + axis]) & _LARGEST
        if offset >= _HALF_WRAP:
            offset = offset - _HALF_WRAP - _HALF_WRAP
        if axis == HEADING:
            offset = (offset + _PI_URAD) % _TURN_URAD - _PI_URAD
            if offset > _MOST_TURN_URAD or offset < 0 - _MOST_TURN_URAD:
                return False
        value = (offset + (line[QUANTUM + axis] >> 1)) // line[QUANTUM + axis]
        if value > _FURTHEST or value < 0 - _FURTHEST:
            return False
        line[_TRIAL + axis] = value + BIAS
        for _ in range(2):
            # Slopes are compared crosswise: the door's value × span, and value × the door's time.
            limit = line[door] - BIAS
            time_high = line[door + 1] >> 12
            time_low = line[door + 1] & 0xFFF
            room_high = limit * span_high - value * time_high
            room_low = limit * span_low - value * time_low
            if room_high + (room_low >> 12) < 0:
                return False
            if room_high - SLACK * time_high + ((room_low - SLACK * time_low) >> 12) >= 0:
                line[door] = value + SLACK + BIAS
                line[door + 1] = span_us
            value = 0 - value  # The door below is tested as a mirrored door above.
            door += 2
    for word in range(HEADING + 1):
        line[word] = words[slot + word]
    for axis in range(X, HEADING + 1):
        line[STEP + axis] = line[_TRIAL + axis]
    line[SPAN] = span_us
    return True
