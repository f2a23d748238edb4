"""Which encoder and which motor belongs to which wheel, and which way round."""

from functools import partial
from typing import NamedTuple, Protocol

from trundle.config import Config
from trundle_host.client import Robot
from trundle_host.doctor.controller import HOLDS_ITS_WHEELS
from trundle_host.doctor.findings import SIDES, Findings
from trundle_host.doctor.probe import InputCounts, nudged, turned_by_hand

_TREMOR_COUNTS = 2
_CLEARLY = 4  # times the other input's counts
_TOLERANCE = 1.4  # A careless hand stays within this ratio. Counting the wrong edges gives 2 or 4.


class Match(NamedTuple):
    which: int  # 0 or 1: a side, or an encoder input
    sign: int


class Person(Protocol):
    def turn_wheel(self, side: str) -> None:
        """Return once that wheel has been turned forward by one turn."""

    def saw(self) -> Match | None:
        """The side that has just turned, and which way."""


class Wheels:
    def __init__(self, robot: Robot, config: Config, person: Person, findings: Findings) -> None:
        self._robot = robot
        self._config = config
        self._person = person
        self._findings = findings
        self._inputs: dict[int, Match] = {}  # by side: the input that counts its forward turn

    def try_encoders(self) -> bool:
        """Returns whether each wheel's encoder is known."""
        per_turn = self._config.counts_per_1000_revs / 1000
        for side, name in enumerate(SIDES):
            turn = partial(self._person.turn_wheel, name)
            counts = turned_by_hand(self._robot, self._config, turn)
            if match := self._one_of(counts, f"the {name} wheel was turned"):
                self._inputs[side] = match
                if _differs(counted := abs(counts[match.which]), per_turn):
                    self._findings.problem(
                        f"a turn of the {name} wheel gave {counted} counts, not {per_turn:g}; "
                        "robot.counts_per_rev is for the wheel, after gearing, with all four edges"
                    )
        return self._judge("encoder", self._inputs)

    def try_motors(self) -> None:
        """Where the encoders have not been tried, the person says what each nudge did."""
        by_eye = not self._inputs
        outputs: dict[int, Match] = {}  # by side: the output that drives it forward
        for output in (0, 1):
            what = f"motor output {output + 1} was driven"
            counts, asked = nudged(self._robot, self._config, output)
            counter = self._one_of(counts, what)
            if counter is None:
                continue
            wheel = self._person.saw() if by_eye else self._wheel_of(counter)
            if wheel is None:
                self._findings.problem(f"an encoder counted but no wheel turned when {what}")
                continue
            if wheel.which in outputs:
                self._findings.problem(f"both motor outputs turn the {SIDES[wheel.which]} wheel")
            outputs[wheel.which] = Match(output, wheel.sign)
            self._inputs[wheel.which] = Match(counter.which, counter.sign * wheel.sign)
            counted = abs(counts[counter.which])
            if asked is not None and _differs(counted, asked):
                self._findings.problem(
                    f"the {SIDES[wheel.which]} wheel moved {counted} counts when told {asked:.0f}; "
                    + self._why_it_differs()
                )
        if by_eye:
            self._judge("encoder", self._inputs)
        self._judge("motor", outputs)

    def _why_it_differs(self) -> str:
        if self._robot.health.motor_driver in HOLDS_ITS_WHEELS:  # they are told revolutions
            return "check robot.counts_per_rev, and that the controller is in speed mode"
        return "the controller's own encoder may be reversed, or its speed loop badly tuned"

    def _wheel_of(self, counter: Match) -> Match:
        side = 0 if self._inputs[0].which == counter.which else 1
        return Match(side, counter.sign * self._inputs[side].sign)

    def _one_of(self, counts: InputCounts, when: str) -> Match | None:
        less, more = sorted(map(abs, counts))
        if more <= _TREMOR_COUNTS:
            self._findings.problem(
                f"no encoder counted when {when}; check power, wires and motor.counts_from"
            )
            return None
        if more < _CLEARLY * less:
            self._findings.problem(f"both encoders counted ({counts[0]}, {counts[1]}) when {when}")
            return None
        which = 0 if abs(counts[0]) == more else 1
        return Match(which, 1 if counts[which] > 0 else -1)

    def _judge(self, part: str, by_side: dict[int, Match]) -> bool:
        """Compare what was found of the encoders or the motors with the settings."""
        findings = self._findings
        if len(by_side) < len(SIDES):
            return False
        if by_side[0].which == by_side[1].which:
            findings.problem(f"both wheels answer to {part} {by_side[0].which + 1}")
            return False
        known = len(findings.problems)
        swapped = by_side[0].which == 1
        if swapped != getattr(self._config, f"swap_{part}s"):
            findings.problem(f"the {part}s are swapped", **{f"swap_{part}s": swapped})
        for side, name in enumerate(SIDES):
            key, sign = f"{part}_sign_{name}", by_side[side].sign
            if sign != getattr(self._config, key):
                findings.problem(f"the {name} {part} is reversed", **{key: sign})
        if len(findings.problems) == known:
            findings.fine(f"each {part} is on its own side, the right way round")
        return True


def _differs(counted: float, expected: float) -> bool:
    less, more = sorted((counted, expected))
    return more > _TOLERANCE * less + _TREMOR_COUNTS
