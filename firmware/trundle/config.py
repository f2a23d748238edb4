"""The robot's settings, as the integers that the core uses."""

from array import array

from trundle.codes import UNSET
from trundle.compat import TYPE_CHECKING, const
from trundle.generated.settings import DEFAULTS, Fields
from trundle.generated.settings import FIELDS as FIELDS

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

RELEASED_FIELDS = const(43)  # the settings that every BEGIN, log and trundle.cfg has

GYROS = ("none", "bno085", "mpu6050", "lsm6dso")  # by `gyro_driver`

WORKSPACE_UM = const(500_000_000)  # either way from the origin
LONGEST_EDGE_UM = const(500_001_000)
LARGEST_RADIUS_UM = const(100_000_000)

# How near a goal the robot must rest, where neither the node nor `goal.tolerance_m` says.
# The verdict on an arrival allows one encoder count more.
GOAL_TOLERANCE_UM = const(25_000)


class Config(Fields):
    """Checked and converted on the host; docs/settings.md gives each field's meaning and range."""

    def __init__(self, values: "Sequence[int]") -> None:
        """Settings that are newer than whoever wrote `values` take their defaults."""
        if not RELEASED_FIELDS <= len(values) <= len(DEFAULTS):
            raise ValueError("configuration has the wrong number of fields")
        words = self.words = array("i", DEFAULTS)  # as given, even if an attribute changes
        for index, value in enumerate(values):
            words[index] = value
        for index, name in enumerate(FIELDS.split()):
            setattr(self, name, words[index])

    def largest_sigma_um(self) -> int:
        """Beyond this σ a robot that relies on fixes is lost."""
        if self.max_sigma_um == UNSET:
            return max(self.max_blind_um // 10, 500_000)
        return self.max_sigma_um

    def values(self) -> "list[int]":
        return [getattr(self, name) for name in FIELDS.split()]


def words_from(named: "Mapping[str, int]") -> "list[int]":
    """Raises KeyError for a missing setting that every release has had. Skips unknown ones."""
    return [
        named[name] if index < RELEASED_FIELDS or name in named else DEFAULTS[index]
        for index, name in enumerate(FIELDS.split())
    ]
