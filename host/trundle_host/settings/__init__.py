"""The robot's settings: read from robot.toml and `--set`, checked, and turned into integers."""

import math
import re
import tomllib
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError, ValidationInfo, model_validator

from trundle.config import Config
from trundle_host.common import feedback
from trundle_host.common.keys import first_problem, key_error, key_name
from trundle_host.common.text import MEGABYTE, quote, read_text, suggest
from trundle_host.errors import TrundleError
from trundle_host.settings import conversion, sections
from trundle_host.settings.kits import with_kit_defaults
from trundle_host.settings.motor_link import check_motor_link
from trundle_host.settings.sections import COUNTER_WRAP

LONGEST_BRAKING_M = 400
# These buffers take RAM on the board. Each key is listed with its section.
RINGS = {"recent_poses": "history", "trail_bytes": "history", "queue_nodes": "loop"}
_MOTOR_UNKNOWN = "the motor link is not among the settings of a log or a board"


class Settings(sections.Sections):
    """`Settings()` is the reference robot. docs/settings.md describes every key."""

    @classmethod
    def names(cls) -> list[str]:
        """Every setting, as `section.key`."""
        return list(_names())

    @model_validator(mode="before")
    @classmethod
    def _kit_defaults(cls, given: Any) -> Any:
        return with_kit_defaults(given)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        robot, limits = self.robot, self.limits
        for diameter_m in (robot.diameter_left_m, robot.diameter_right_m):
            count_m = math.pi * diameter_m / robot.counts_per_rev
            if not 1e-6 <= count_m <= 0.01:
                raise key_error(
                    "robot.counts_per_rev",
                    f"makes a count {count_m * 1e3:.3g} mm of travel; it must be 0.001 to 10 mm",
                )
        modulus = robot.counter_modulus
        if 0 < modulus < 16 or (modulus > COUNTER_WRAP and modulus.bit_count() != 1):
            raise key_error("robot.counter_modulus", "must be 0, 16 to 2^30, or a power of two")
        braking_m = limits.speed_m_s**2 / (2 * limits.brake_m_s2)
        if braking_m > LONGEST_BRAKING_M:
            raise key_error(
                "limits.brake_m_s2",
                f"takes {braking_m:.0f} m to stop from top speed; the most is {LONGEST_BRAKING_M}",
            )
        if (limits.hard_brake_m_s2 or math.inf) < limits.brake_m_s2:
            raise key_error("limits.hard_brake_m_s2", "must be at least limits.brake_m_s2")
        sides = {key: getattr(robot, f"footprint_{key}_m") for key in ("front", "back", "width")}
        missing = [key for key, value in sides.items() if value is None]
        if 0 < len(missing) < len(sides):
            raise key_error(
                f"robot.footprint_{missing[0]}_m",
                "is missing; a rectangle needs its front, back and width",
            )
        # The speed is commanded in whole µm/s, and its step must be able to change by one a tick.
        least_jerk = 1e6 / round(1e6 / self.loop.rate_hz) ** 2
        if (limits.jerk_m_s3 or math.inf) < least_jerk:
            raise key_error(
                "limits.jerk_m_s3", f"must be at least {least_jerk:.3g} at this loop.rate_hz"
            )
        for key, seconds in self.safety:
            is_time = key.endswith("_s") and not key.endswith("_m_s")
            if is_time and (seconds or math.inf) < 2 / self.loop.rate_hz:
                raise key_error(f"safety.{key}", "must be at least two ticks of loop.rate_hz")
        return self

    @model_validator(mode="after")
    def _goal_can_be_reached(self) -> Self:
        robot, goal = self.robot, self.goal
        count_m = (
            math.pi * max(robot.diameter_left_m, robot.diameter_right_m) / robot.counts_per_rev
        )
        # The follower aims within 0.5 mm and 0.1°, and sees no less than a count.
        least = {
            "tolerance_m": 0.0005 + count_m,
            "tolerance_deg": 0.1 + math.degrees(count_m / robot.track_m),
        }
        for key, value in least.items():
            if (getattr(goal, key) or math.inf) < value:
                raise key_error(
                    f"goal.{key}", f"is finer than the {value:.2g} that this robot can meet"
                )
        if robot.min_wheel_speed_m_s > self.limits.wheel_speed_m_s:
            raise key_error("robot.min_wheel_speed_m_s", "is more than limits.wheel_speed_m_s")
        return self

    @model_validator(mode="after")
    def _tuning_is_whole(self) -> Self:
        if (self.pwm.kv_left is None) != (self.pwm.kv_right is None):
            side = "left" if self.pwm.kv_left is None else "right"
            raise key_error(f"pwm.kv_{side}", "is missing; give every line from `trundle tune`")
        return self

    @model_validator(mode="after")
    def _motor_link_works(self, info: ValidationInfo) -> Self:
        if info.context != _MOTOR_UNKNOWN:
            check_motor_link(self)
        return self

    def config(self) -> Config:
        """The integers that the core uses."""
        return conversion.to_config(
            {f"{name}.{key}": value for name, section in self for key, value in section}
        )

    def config_on(self, flashed: Config | None) -> Config:
        """As `config`, for a board with these flashed settings.

        A ring whose size is not given stays as small as `trundle flash` had to make it.
        """
        config = self.config()
        for key in self.unset_rings() if flashed else ():
            setattr(config, key, min(getattr(config, key), getattr(flashed, key)))
        return config

    def unset_rings(self) -> list[str]:
        """The keys of the buffer sizes that the user has not set, and that Trundle may lower."""
        return [key for key in RINGS if key not in getattr(self, RINGS[key]).model_fields_set]

    @classmethod
    def from_config(cls, config: Config) -> "Settings":
        """The settings of a log or a board. `motor` and `sim` are not among the core's."""
        return load_settings(base=config)


@cache
def _names() -> list[str]:
    return [f"{name}.{key}" for name, section in Settings() for key in type(section).model_fields]


def load_settings(
    path: Path | str | None = None,
    overrides: Sequence[str] | None = (),
    base: Config | None = None,
) -> Settings:
    """Read and check a robot's settings. What is not given is as on the reference robot.

    path       a robot.toml
    overrides  each a `section.key=value`, as for --set
    base       the settings of a log or a board, to start from where there is no file
    """
    path = Path(path) if path else None
    text = read_text(path, MEGABYTE).replace("\u00a0", " ") if path else ""
    if path and not text.strip():
        raise TrundleError(f"{path}: is empty; leave out --robot for the reference robot")
    values = conversion.from_config(base) if base and not path else {}
    places: dict[str, str] = {}
    for name, value in _flatten(_parse(text, path)):
        place = f"{path}{_line_of(name, text)}"
        name = _known(name, place)
        if name in values:
            raise TrundleError(f"{place}: {name}: given twice")
        if value == "":
            feedback.warn(f"{place}: {name}: is empty, so the default is used")
        values[name], places[name] = value, place
    for override in overrides or ():
        name, equals, word = (part.strip() for part in override.partition("="))
        if not equals or not word:
            raise TrundleError(f"--set {quote(override)}: write it as corner.radius_m=2")
        name = _known(name, "--set")
        values[name], places[name] = _value(word), "--set"

    tables: dict[str, dict[str, Any]] = {}
    for name, value in values.items():
        section, key = name.split(".")
        tables.setdefault(section, {})[key] = value
    try:
        return Settings.model_validate(
            tables, context=_MOTOR_UNKNOWN if base and not path else None
        )
    except ValidationError as error:
        keys, cause = first_problem(error)
        name = ".".join(map(str, keys))
        place = places.get(name, str(path or ("--set" if overrides else "the recorded settings")))
        raise TrundleError(f"{place}: {name}: {cause}") from None


def _parse(text: str, path: Path | None) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise TrundleError(f"{path}: nested too deeply") from None
    except ValueError as error:
        found = re.fullmatch(r"(.*) \(at line (\d+), column \d+\)", str(error))
        if not found:
            raise TrundleError(f"{path}: not TOML: {error}") from None
        line = text.split("\n")[int(found[2]) - 1]
        cause = "write decimals with a point" if re.search(r"=\s*-?\d+,\d", line) else found[1]
        raise TrundleError(f"{path}: line {found[2]}: {quote(line.strip())}: {cause}") from None


def _flatten(tables: dict[str, Any]) -> list[tuple[str, Any]]:
    pairs: list[tuple[str, Any]] = []
    for section, table in tables.items():
        if isinstance(table, dict):
            pairs += [(f"{section}.{key}", value) for key, value in table.items()]
        else:
            pairs.append((section, table))
    return pairs


def _known(written: str, place: str) -> str:
    name = ".".join(key_name(part) for part in written.split("."))
    names = Settings.names()
    if name in names:
        return name
    # The right key under the wrong heading is a likelier slip than a near spelling.
    elsewhere = [known for known in names if known.endswith("." + name.rpartition(".")[2])]
    hint = suggest(elsewhere[0] if elsewhere else name, names)
    raise TrundleError(f"{place}: unknown setting {quote(written)}{hint}")


def _line_of(name: str, text: str) -> str:
    section, _, key = name.rpartition(".")
    heading = re.search(rf"^[ \t]*\[[ \t]*{re.escape(section)}[ \t]*\]", text, re.MULTILINE)
    pattern = re.compile(rf"^[ \t]*\"?{re.escape(key)}\"?[ \t]*=", re.MULTILINE)
    found = pattern.search(text, heading.end() if heading else 0)
    return ": line " + str(text.count("\n", 0, found.start()) + 1) if found else ""


def _value(word: str) -> object:
    """Parse the value of a `--set` as TOML does, except that a word needs no quotes."""
    try:
        return tomllib.loads(f"value = {word}")["value"]
    except (ValueError, RecursionError):
        return word
