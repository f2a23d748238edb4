"""Who a vehicle is, and what it needs to know beyond the robot's settings."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from trundle_host.bridges.vda5050.actions import ActionType
from trundle_host.common.text import quote
from trundle_host.errors import TrundleError

VERSIONS = ("2.0.0", "2.1.0", "3.0.0")


@dataclass(frozen=True)
class Profile:
    """
    manufacturer, serial, interface   the levels of the vehicle's topics. The default interface is
                  uagv, and in version 3 vda5050
    version       of the standard, as the vehicle states it
    map_id        of the map that the robot is on. None takes the first order's
    deviation_m   for nodes that state no allowedDeviationXY
    height_m      of the vehicle with its load. Without it an edge's maxHeight is refused
    battery_v     the voltages of an empty and of a full battery
    actions       the functions that were marked with `action`
    """

    manufacturer: str
    serial: str
    version: str = VERSIONS[0]
    interface: str | None = None
    map_id: str | None = None
    deviation_m: float = 0.0
    height_m: float | None = None
    battery_v: tuple[float, float] | None = None
    actions: Sequence[ActionType] = ()

    def __post_init__(self) -> None:
        if self.version not in VERSIONS:
            known = f"{', '.join(VERSIONS[:-1])} or {VERSIONS[-1]}"
            raise TrundleError(f"the protocol is {known}, not {quote(self.version)}")
        if self.interface is None:
            object.__setattr__(self, "interface", "vda5050" if self.major == 3 else "uagv")
        if not re.fullmatch(r"[A-Za-z0-9_.:-]+", self.serial):
            raise TrundleError(
                f"the serial number {quote(self.serial)} may hold only A-Z a-z 0-9 _ . : -"
            )
        for what, level in (("manufacturer", self.manufacturer), ("interface", self.interface)):
            if not (level and re.fullmatch(r"[^/+#$]+", level) and level.isprintable()):
                raise TrundleError(
                    f"the {what} {quote(level)} is part of a topic: it needs a name without / + # $"
                )
        if not 0 <= self.deviation_m <= 100:
            raise TrundleError(f"the deviation must be 0 to 100 m, not {self.deviation_m:g}")
        if self.height_m is not None and not 0 < self.height_m <= 100:
            raise TrundleError(f"the height must be over 0 and up to 100 m, not {self.height_m:g}")
        if self.battery_v and not 0 <= self.battery_v[0] < self.battery_v[1]:
            raise TrundleError("the battery's full voltage must be above its empty one")

    @property
    def major(self) -> int:
        return int(self.version[0])

    def topic(self, name: str) -> str:
        return f"{self.interface}/v{self.major}/{self.manufacturer}/{self.serial}/{name}"
