"""What the doctor says as it goes, and what it leaves to be done."""

from dataclasses import dataclass, field

from trundle_host.common import feedback

SIDES = ("left", "right")


@dataclass
class Findings:
    problems: list[str] = field(default_factory=list)
    corrections: dict[str, str] = field(default_factory=dict)  # TOML values, by key of [robot]
    gyro_sign: int | None = None  # the right one, if the settings have the other

    def fine(self, text: str) -> None:
        feedback.say(f"ok       {text}", style="green")

    def note(self, text: str) -> None:
        feedback.say(f"note     {text}")

    def problem(self, text: str, **corrections: int) -> None:
        feedback.say(f"PROBLEM  {text}", style="red")
        self.problems.append(text)
        self.corrections.update({key: str(value).lower() for key, value in corrections.items()})
