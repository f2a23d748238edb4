"""The job that every subject does: a route, a robot to drive it, and a late localiser."""

from array import array

from trundle.compat import const

PERIOD_US = const(10_000)
FIX_EVERY = const(20)  # ticks
FIX_DELAY = const(15)
_WOBBLE = const(10_000)  # µm and µrad: enough for the filter to learn a σ, and to weigh each fix
# The reference robot's turn for each 1/100 count between its wheels.
_NRAD_PER_CENTICOUNT = const(2557)

# x and y in mm, and what the node asks. A lap ends as it began, LAP_MM further along both axes.
PLAIN = const(0)
CHORD = const(1)
STOP = const(2)
LATE = const(3)  # the route is extended beyond it only once the robot is on its way there
LAP = (
    (300, 0, PLAIN),  # straight on
    (900, 0, PLAIN),  # an arc
    (900, 900, CHORD),
    (1200, 900, STOP),
    (1200, 1500, LATE),
    (1500, 1500, PLAIN),
)
LAP_MM = const(1500)


def node(index: int) -> "tuple[int, int, int]":
    if not index:
        return 0, 0, PLAIN
    laps, place = divmod(index - 1, len(LAP))
    x_mm, y_mm, asks = LAP[place]
    return x_mm + laps * LAP_MM, y_mm + laps * LAP_MM, asks


class RobotModel:
    """Wheels that lag by about 60 ms, a gyro, and a camera that reports the past with a wobble."""

    def __init__(self) -> None:
        self.ticks = 0
        self.gyro_urad = 0
        self.counts = array("i", (0, 0))
        self._centicounts = array("i", (0, 0))
        self._speeds = array("i", (0, 0))
        self.seen = array("i", (0, 0, 0, 0))  # a stamp, and a pose in µm and µrad

    def roll(self, left_counts_s: int, right_counts_s: int) -> None:
        self.ticks += 1
        speeds, centicounts = self._speeds, self._centicounts
        for wheel in range(2):
            target = right_counts_s if wheel else left_counts_s
            speeds[wheel] += (target - speeds[wheel] + 3) // 7 or target - speeds[wheel]
            centicounts[wheel] += speeds[wheel]
            self.counts[wheel] = centicounts[wheel] // 100 & 0x3FFF_FFFF
        turn_urad = ((speeds[1] - speeds[0]) * _NRAD_PER_CENTICOUNT + 500) // 1000
        self.gyro_urad = (self.gyro_urad + turn_urad) & 0x3FFF_FFFF

    def now_us(self) -> int:
        return self.ticks * PERIOD_US & 0x3FFF_FFFF

    def is_filmed(self) -> bool:
        return self.ticks % FIX_EVERY == 0

    def film(self, x_um: int, y_um: int, heading_urad: int) -> None:
        """Take a camera frame of this pose. Call it after each tick for which `is_filmed` holds."""
        wobble = _WOBBLE if self.ticks // FIX_EVERY & 1 else -_WOBBLE
        self.seen = array("i", (self.now_us(), x_um + wobble, y_um, heading_urad + wobble))
        self.seen[0] += PERIOD_US // 10  # between two samples, as a camera's stamps are

    def has_fix(self) -> bool:
        return self.ticks % FIX_EVERY == FIX_DELAY
