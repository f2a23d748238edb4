"""Where the time of a run went, and who asked for each stop and each cap on the speed."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from trundle import codes
from trundle.config import Config
from trundle_host.log import Chunk, Entry
from trundle_host.model.entries import fault_names, speed_cap_m_s

USES = ("driving", "slowed", "stopped", "waiting", "idle", "not_recorded")

# What a tick is spent on. Where several apply, the first counts.
_FAULT, _PROTECTIVE, _PAUSE, _HOLD, _WAIT, _READY, _IDLE, _MOVING = range(8)
_USE_OF = ("stopped", "stopped", "stopped", "waiting", "waiting", "waiting", "idle", "driving")
_STOPS = (codes.PAUSE, codes.HOLD, codes.PROTECTIVE_STOP, codes.EMERGENCY_STOP)
_ENDINGS = (codes.RESUME, codes.RELEASE, codes.CLEAR, codes.CANCEL)
_UNNAMED = "a program"  # An older log has no names, and a program on the board has none.


@dataclass
class Delay:
    """A stop, a hold, or a cap on the speed. One that outlasts the log has no `to_s`."""

    kind: str  # fault, protective_stop, pause, hold or speed_cap
    detail: str
    from_s: float
    asked_by: list[str] = field(default_factory=list)
    to_s: float | None = None
    ended_by: str | None = None


class TimeUse:
    """Adds up the time. Give it each chunk in order, with the commands that the board accepted."""

    def __init__(self) -> None:
        self.seconds = dict.fromkeys(USES, 0.0)
        self.delays: list[Delay] = []
        self._last_s: float | None = None
        self._run = 0
        self._spent = _IDLE
        self._open: Delay | None = None  # the stop or the hold that is in force
        self._cap: Delay | None = None
        self._cap_m_s = math.inf

    def add(self, chunk: Chunk, commands: list[Entry], config: Config) -> None:
        """A command from before the chunk counts as given in its first tick."""
        steps_s = np.diff(chunk.t_s, prepend=chunk.t_s[0] if self._last_s is None else self._last_s)
        if chunk.lost or chunk.run != self._run:
            self.seconds["not_recorded" if chunk.lost or chunk.gap else "idle"] += float(steps_s[0])
            steps_s[0] = 0
        if chunk.run != self._run:
            self._set_cap(math.inf, float(chunk.t_s[0]), None)
        self._last_s, self._run = float(chunk.t_s[-1]), chunk.run

        given: dict[int, list[Entry]] = {}
        for entry in commands:
            if entry.code in (*_STOPS, *_ENDINGS, codes.LIMIT_SPEED):
                given.setdefault(max(entry.tick - chunk.first_tick, 0), []).append(entry)
        spent = _spent_on(chunk)
        warned = chunk.ticks["flags"] & codes.SLOW_PIN != 0
        changes = np.flatnonzero((np.diff(spent) != 0) | np.diff(warned)) + 1
        rows = sorted({0, *given, *changes.tolist()})
        for row, step_s in zip(rows, np.add.reduceat(steps_s, rows).tolist(), strict=True):
            self._step(int(spent[row]), chunk.ticks[row], float(chunk.t_s[row]), given.get(row, []))
            use = _USE_OF[self._spent]
            cap_m_s = min(
                self._cap_m_s, config.warning_speed_um_s / 1e6 if warned[row] else math.inf
            )
            is_capped = use == "driving" and cap_m_s < config.speed_um_s / 1e6
            self.seconds["slowed" if is_capped else use] += step_s

    def _step(self, spent: int, tick: np.void, t_s: float, commands: list[Entry]) -> None:
        def askers(*wanted: int) -> list[str]:
            return [entry.label or _UNNAMED for entry in commands if entry.code in wanted]

        for entry in commands:
            if entry.code == codes.LIMIT_SPEED:
                self._set_cap(speed_cap_m_s(entry), t_s, entry.label or _UNNAMED)
        before = self._spent
        stoppers = askers(codes.EMERGENCY_STOP) if spent == _FAULT else askers(*_STOPS)
        # A pause by the program in command shows only in the state, where it looks like a route
        # that has not begun.
        if spent == _READY and (stoppers or _USE_OF[before] == "stopped"):
            spent = _PAUSE
        if spent != before:
            if self._open:
                self._open.to_s, self._open.ended_by = t_s, next(iter(askers(*_ENDINGS)), None)
            self._spent, self._open = spent, _delay(spent, before, tick, t_s)
            self.delays += [self._open] if self._open else []
        if self._open and _USE_OF[spent] == "stopped":
            pins = {codes.EMERGENCY_PIN: "emergency", codes.PROTECTIVE_PIN: "protective"}
            stoppers += [f"the {name} input" for pin, name in pins.items() if tick["flags"] & pin]
            self._open.asked_by = list(dict.fromkeys(self._open.asked_by + stoppers))

    def _set_cap(self, cap_m_s: float, t_s: float, asker: str | None) -> None:
        if cap_m_s == self._cap_m_s:
            return
        if self._cap:
            self._cap.to_s, self._cap.ended_by = t_s, asker
        self._cap, self._cap_m_s = None, cap_m_s
        if asker and cap_m_s < math.inf:
            self._cap = Delay("speed_cap", f"{cap_m_s:g} m/s", t_s, [asker])
            self.delays.append(self._cap)


def _spent_on(chunk: Chunk) -> NDArray[np.int_]:
    ticks = chunk.ticks
    state, held = ticks["state"], ticks["held"]
    applies = {
        _FAULT: ticks["faults"] != 0,
        _PROTECTIVE: (held & codes.HELD_PROTECTIVE != 0) | (state == codes.STATE_PROTECTIVE_STOP),
        _PAUSE: held != 0,
        _HOLD: ticks["at_node"] == codes.AT_NODE_HOLD,
        _WAIT: ticks["at_node"] == codes.AT_NODE_WAIT,
        _READY: state == codes.STATE_PAUSED,
        _IDLE: np.isin(state, (codes.STATE_IDLE, codes.STATE_ARRIVED)),
    }
    return np.select(list(applies.values()), list(applies), _MOVING)


def _delay(spent: int, before: int, tick: np.void, t_s: float) -> Delay | None:
    if spent == _FAULT:
        return Delay("fault", ", ".join(fault_names(int(tick["faults"]))), t_s)
    if spent == _PAUSE:
        return Delay("pause", "after the fault" if before == _FAULT else "", t_s)
    if spent == _PROTECTIVE:
        return Delay("protective_stop", "", t_s)
    return Delay("hold", "", t_s, ["the route"]) if spent == _HOLD else None
