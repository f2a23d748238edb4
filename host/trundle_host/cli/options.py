"""The arguments and options that several verbs share, each declared once."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from trundle.config import Config
from trundle_host.common.text import number, quote
from trundle_host.errors import TrundleError
from trundle_host.model.route import Pose
from trundle_host.runtimes import SIMULATED
from trundle_host.settings import Settings, load_settings

LogFile = Annotated[Path, Argument(metavar="LOG", help="A log (.mcap), or a folder of logs.")]

On = Annotated[
    str | None,
    Option(
        "--on",
        metavar="WHERE",
        help="Where the firmware runs: cpython, native, unix, wasm, pico-emu, a port or a service.",
    ),
]
BoardPort = Annotated[
    str, Option("--on", metavar="PORT", help="The board's port, or a simulation.")
]
PagePort = Annotated[
    int, Option("--port", metavar="N", min=0, max=65535, help="0 takes any free port.")
]
Browser = Annotated[bool, Option(help="Open the page, if there is a desktop.")]
Set = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a setting: corner.radius_m=2. Repeatable."),
]
Start = Annotated[
    str | None, Option("--start", metavar="X,Y,HEADING_DEG", help="The robot's pose at the start.")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON, for scripts.")]
Html = Annotated[
    Path | None, Option("--html", metavar="OUT", help="Write a report that opens offline.")
]
Output = Annotated[Path, Option("--output", "-o", metavar="LOG", help="The log to write.")]
OptionalOutput = Annotated[
    Path | None, Option("--output", "-o", metavar="LOG", help="The log to write.")
]
Tolerance = Annotated[
    float | None,
    Option(
        "--tolerance",
        metavar="METRES",
        help="The path and goal error to allow. Default: 0.025, or 0.05 for a real drive.",
    ),
]
Salvage = Annotated[
    bool, Option("--salvage", help="Read past damage in the log, and treat it as a hole.")
]
Force = Annotated[
    bool, Option("--force", help="Overwrite the output even if it records a real drive.")
]


class OptionGroup:
    """A dataclass of options that belong together. A verb takes it as one parameter."""


@dataclass
class SettingsOptions(OptionGroup):
    robot_file: Annotated[
        Path | None,
        Option(
            "--robot", metavar="FILE", help="The robot's settings. Default: the reference robot."
        ),
    ] = None
    overrides: Set = None

    @property
    def changes_settings(self) -> bool:
        return bool(self.robot_file or self.overrides)

    def settings(self, base: Config | None = None) -> Settings:
        """`base` is what a board or a log already has, for the options to change."""
        return load_settings(self.robot_file, self.overrides, base=base)

    def settings_for(self, on: str) -> Settings | None:
        """The settings, or None if they start from a board's own and so cannot be known yet."""
        return self.settings() if is_simulated(on) or self.robot_file else None


@dataclass
class RobotOptions(SettingsOptions):
    """Which robot to use: its settings, where its firmware runs, and where it stands."""

    on: On = None
    start: Start = None
    pose: Pose | None = field(init=False)

    def __post_init__(self) -> None:
        self.pose = parse_start(self.start)


def grouped(verb: Callable[..., Any]) -> Callable[..., Any]:
    """Show Typer each field of a verb's option groups as a parameter, as it knows no groups."""
    groups: dict[str, type[OptionGroup]] = {}
    parameters: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(verb).parameters.items():
        kind = parameter.annotation
        if isinstance(kind, type) and issubclass(kind, OptionGroup):
            groups[name] = kind
            parameters += inspect.signature(kind).parameters.values()
        else:
            parameters.append(parameter)

    @wraps(verb)
    def run(**values: Any) -> Any:
        for name, kind in groups.items():
            values[name] = kind(
                **{key: values.pop(key) for key in inspect.signature(kind).parameters}
            )
        return verb(**values)

    flat = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in parameters])
    run.__signature__ = flat  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


def is_simulated(on: str) -> bool:
    """Whether this value of `--on` names a simulation, and not a port or a service."""
    return on.lower() in SIMULATED


def parse_numbers(option: str, text: str, count: int, form: str) -> list[float]:
    """With decimal commas, the numbers are split by semicolons. `form` shows how to write them."""
    parts = text.strip("()[] ").split(";" if ";" in text else ",")
    try:
        if len(parts) != count:
            raise ValueError(f"write it as {form}")
        return [number(part) for part in parts]
    except ValueError as error:
        raise TrundleError(f"{option} {quote(text)}: {error}") from None


def parse_start(text: str | None) -> Pose | None:
    if text is None:
        return None
    x_m, y_m, heading_deg = parse_numbers("--start", text, 3, "X,Y,HEADING_DEG, such as 1.5,0,90")
    return Pose(x_m, y_m, math.radians(math.remainder(heading_deg, 360)))
