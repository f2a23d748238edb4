"""What a robot is doing and why, in plain words. The console and `monitor` both show this."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Protocol

from trundle.config import Config
from trundle_host.model.faults import advice_for
from trundle_host.model.route import Node
from trundle_host.owner.events import Health, Outlook, State

Level = Literal["fine", "attention", "fault"]

_BELOW_TOP = 0.97  # Under this share of the allowed speed, something else holds the robot back.
_CURVING_PER_M = 0.1
_BRAKING_SLACK_M = 0.3


class Watched(Protocol):
    """The part of a `Robot` that is read here."""

    @property
    def state(self) -> State: ...
    @property
    def health(self) -> Health: ...
    @property
    def config(self) -> Config | None: ...


@dataclass(frozen=True)
class Explained:
    kind: Literal["fault", "warning"]
    name: str
    meaning: str
    next_step: str


@dataclass(frozen=True)
class Situation:
    doing: str
    why: tuple[str, ...]  # sentences that say why it stands or is slow
    level: Level
    troubles: tuple[Explained, ...] = ()


def situation_of(robot: Watched, outlook: Outlook) -> Situation:
    state, health, config = robot.state, robot.health, robot.config
    if health.trouble or config is None:
        cause = health.trouble or "its settings are of another version"
        return Situation("Not set up", (f"It stands, as {cause}. Run `trundle flash`.",), "fault")
    troubles = [Explained("fault", name, *advice_for(name)[:2]) for name in state.faults]
    troubles += [Explained("warning", name, *advice_for(name)[:2]) for name in state.warnings]
    why = [*_why_standing(state, health, outlook), *_lowered_limits(health, config)]
    if state.activity == "driving" and state.v_m_s:
        why += _why_slow(state, health, config, outlook)
    needs_a_person = state.held or state.holding or not health.pose_known
    level: Level = "fault" if state.faults else "attention" if needs_a_person else "fine"
    return Situation(_doing(state, outlook), tuple(why), level, tuple(troubles))


def _doing(state: State, outlook: Outlook) -> str:
    goal = outlook.destination
    left = f", {state.distance_left_m:.1f} m to go" if state.distance_left_m else ""
    on_the_way = f" on the way to {goal}{left}" if outlook.ahead else ""
    if state.faults:
        return f"Stopped by a fault{on_the_way}"
    if state.held:
        stop = "Protective stop" if "protective_stop" in state.held else "Paused"
        return f"{stop if state.at_rest else 'Braking'}{on_the_way}"
    if state.holding:
        return f"Holding at {state.last_node}{on_the_way}"
    if state.activity == "driving" and _waits_at(state, outlook):
        return f"Waiting at {state.last_node}{on_the_way}"
    return {
        "idle": "Idle, with no route",
        "driving": f"Driving to {goal}{left}" if goal else "Driving",
        "turning": f"Turning on the spot{on_the_way}",
        "arrived": f"Arrived at {goal}" if goal else "Arrived",
        "paused": f"{'Waiting to go' if state.at_rest else 'Braking'}{on_the_way}",
        "jogging": "Jogging",
        "cancelling": "Braking, as the route was cancelled",
    }.get(state.activity, state.activity.replace("_", " ").capitalize())


def _waits_at(state: State, outlook: Outlook) -> Node | None:
    node = outlook.passed
    is_there = node and math.dist(state.pose[:2], (node.x, node.y)) < _BRAKING_SLACK_M
    return node if node and node.wait_s and is_there and not state.v_m_s else None


def _why_standing(state: State, health: Health, outlook: Outlook) -> Iterator[str]:
    for name in state.stop_inputs:
        yield f"The {name} stop input is open."
    if outlook.stopped_by:
        yield f"The stop was asked for by {outlook.stopped_by}."
    if state.faults:
        yield "It stays stopped until the fault is cleared."
    elif state.held:
        yield "It stays stopped until someone resumes."
    elif state.holding:
        yield "This node holds the robot until someone releases it."
    elif state.activity == "paused":
        yield "It has a route, and sets off when someone resumes."
    elif state.activity == "driving" and (node := _waits_at(state, outlook)):
        yield f"This node asks for a wait of {node.wait_s:g} s."
    if not health.pose_known:
        yield "It does not know where it is. Set its pose."


def _lowered_limits(health: Health, config: Config) -> Iterator[str]:
    if health.speed_limit_m_s and health.speed_limit_m_s < config.speed_um_s / 1e6:
        yield f"Its speed is capped at {health.speed_limit_m_s:g} m/s."
    lowered = {
        "acceleration": health.accel_m_s2,
        "braking": health.brake_m_s2,
        "lateral acceleration": health.lateral_m_s2,
    }
    for name, limit_m_s2 in lowered.items():
        if limit_m_s2:
            yield f"Its {name} is lowered to {limit_m_s2:g} m/s²."


def _why_slow(state: State, health: Health, config: Config, outlook: Outlook) -> Iterator[str]:
    if not outlook.ahead:
        return
    node, speed_m_s = outlook.ahead[0], abs(state.v_m_s)
    allowed_m_s = min(config.speed_um_s / 1e6, health.speed_limit_m_s or math.inf)
    if node.edge.speed_m_s and node.edge.speed_m_s < allowed_m_s:
        allowed_m_s = node.edge.speed_m_s
        yield f"This stretch allows {allowed_m_s:.3g} m/s."
    if speed_m_s >= _BELOW_TOP * allowed_m_s:
        return
    braking_m = speed_m_s**2 / (2 * (health.brake_m_s2 or config.brake_um_s2 / 1e6))
    if abs(state.w_rad_s) > _CURVING_PER_M * speed_m_s + 0.05:
        yield "It is slowed by a curve."
    elif (state.distance_left_m or 0) < braking_m + _BRAKING_SLACK_M:
        yield "It is braking for its destination."
    elif abs(state.measured_v_m_s) > speed_m_s and outlook.passed:
        # The wheels follow the command with a lag, so they are the faster while it falls.
        reason = "a stop at" if node.stops else "a corner or a slower stretch near"
        yield f"It is braking for {reason} {state.next_node}."
