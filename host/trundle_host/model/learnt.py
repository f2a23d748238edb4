"""What the filter has learnt of a robot, as the sizes that robot.toml holds."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from trundle.config import Config


@dataclass(frozen=True)
class Learnt:
    """The robot as the filter has measured it. Each value has its standard deviation after it."""

    track_m: float
    track_sigma_m: float
    diameter_left_m: float
    diameter_right_m: float
    diameter_sigma_m: float  # of each
    time_offset_s: float  # a fix shows the robot as it was this long after its stamp
    time_offset_sigma_s: float
    gyro_bias_rad_s: float | None = None  # None without a gyro
    gyro_bias_sigma_rad_s: float | None = None
    gyro_scale_error: float | None = None  # 0.005 reads 0.5% too much
    gyro_scale_sigma: float | None = None

    @classmethod
    def of(cls, words: Mapping[str, int], config: Config) -> Self:
        value = {name: word / 1e6 for name, word in words.items()}
        scale, turn_scale = 1 + value["wheel_scale"], 1 + value["turn_scale"]
        track_m = config.track_um / 1e6 * scale / turn_scale
        unequal = value["turn_per_metre"] * track_m / 2
        left_m, right_m = config.diameter_left_nm / 1e9, config.diameter_right_nm / 1e9
        unequal_sigma = value["turn_per_metre_sigma"] * track_m / 2
        gyro = ("gyro_bias", "gyro_bias_sigma", "gyro_scale", "gyro_scale_sigma")
        return cls(
            track_m,
            track_m * math.hypot(value["wheel_scale_sigma"], value["turn_scale_sigma"]),
            left_m * (scale - unequal),
            right_m * (scale + unequal),
            max(left_m, right_m) * math.hypot(value["wheel_scale_sigma"], unequal_sigma),
            value["time_offset"],
            value["time_offset_sigma"],
            *(value[name] for name in gyro if config.gyro_driver),
        )

    def toml_lines(self) -> list[str]:
        """The lines for the section `[robot]` of robot.toml."""
        sizes = (
            ("track_m", self.track_m, self.track_sigma_m),
            ("diameter_left_m", self.diameter_left_m, self.diameter_sigma_m),
            ("diameter_right_m", self.diameter_right_m, self.diameter_sigma_m),
        )
        return [f"{name} = {value:.6f}  # σ {sigma * 1e3:.2f} mm" for name, value, sigma in sizes]
