"""Whether a straight line in time still passes close to every sample since a key frame.

This is the swinging-door test. Each sample narrows the slopes that a line from the key frame may
have, by a door above and a door below on each of x, y and heading. Six doors so stand for any
number of samples, and a step costs the same however long the line.

Range budget: values are in quanta, within ±2^15, and spans within 2^25 µs. Their products are
formed from halves of the span, and stay under 2^29.
"""

from array import array

from trundle.compat import const, micropython, ptr32

SLACK = const(31)  # quanta that a line may miss a sample by, on each axis
LONGEST_US = const(1 << 25)
FURTHEST = const(32_000)  # quanta

_DOORS = const(6)
_BIAS = const(1 << 15)  # keeps the stored values positive, for viper on x64
_MOST_TURN_URAD = const(3_000_000)  # under π, so that the short way round is the way it went


def new_doors() -> "array[int]":
    """For each door, the value and the time that it passes through."""
    doors = array("i", [0] * (2 * _DOORS))
    open_doors(doors)
    return doors


@micropython.viper
def open_doors(doors: object) -> int:
    words = ptr32(doors)
    for door in range(_DOORS):
        words[2 * door] = _BIAS + 1
        words[2 * door + 1] = 0
    return 0


@micropython.viper
def admit(
    doors: object,
    span_us: int,
    x_um: int,
    y_um: int,
    turn_urad: int,
    quantum_um: int,
    quantum_urad: int,
) -> bool:
    """Whether the line may end at this sample, relative to the key frame. Narrows the doors."""
    if span_us > LONGEST_US or turn_urad > _MOST_TURN_URAD or turn_urad < 0 - _MOST_TURN_URAD:
        return False
    words = ptr32(doors)
    span_high = span_us >> 12
    span_low = span_us & 0xFFF
    value = 0
    for door in range(_DOORS):
        if door & 1:
            value = 0 - value  # a door below is a door above, mirrored
        else:
            offset = x_um if door == 0 else y_um if door == 2 else turn_urad
            quantum = quantum_urad if door == 4 else quantum_um
            if offset > FURTHEST * quantum or offset < 0 - FURTHEST * quantum:
                return False
            value = (offset + (quantum >> 1)) // quantum
        # Slopes are compared as cross products: door's value × span against value × door's time.
        limit = words[2 * door] - _BIAS
        time_high = words[2 * door + 1] >> 12
        time_low = words[2 * door + 1] & 0xFFF
        room_high = limit * span_high - value * time_high
        room_low = limit * span_low - value * time_low
        if room_high + (room_low >> 12) < 0:
            return False
        if room_high - SLACK * time_high + ((room_low - SLACK * time_low) >> 12) >= 0:
            words[2 * door] = value + SLACK + _BIAS
            words[2 * door + 1] = span_us
    return True
