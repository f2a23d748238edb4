"""Judges every tick of a world, in floats, by what the simulated robot really does."""

import math
from collections import Counter

from support.faults.ledger import Ledger
from support.faults.stop import Stop
from support.limits import Limits
from trundle import codes, layouts
from trundle.outbox import refusal_in

FAULTS = layouts.names("FAULT_")

_EVIDENCE_M = 0.04  # the guard judges a wheel after this much travel,
_WINDOW_S = 0.1  # looking this often; a fault may begin just after it has looked
_LATE_S = 0.3  # and it allows a wheel this much more lag

_AFTERMATH_S = 0.6  # After a trouble ends, a timeout or the guard's window may still be running.
_PLACED_M = 0.01
# The guard keeps what a trouble has shown of these, until a wheel has gone far enough to be judged.
_BY_TRAVEL = ("encoder_frozen", "encoder_reversed", "wheel")

# A fault needs one of these troubles, or it is a false alarm.
_UNSTEADY = {"motor_noise", "motor_cut", "late_ticks", "controller_restart", "board_reset"}
_WHEELS = {"frozen", "reversed", "jump", "push", "stop", "emergency_pin"} | _UNSTEADY
_ASTRAY = _WHEELS | {"slip", "wall", "misled gyro"}
_MISLEADING = {"reversed", "frozen", "jump", "slip"}
_UNSEEN = _ASTRAY | {"marker_hidden", "marker_moved", "host_noise", "host_cut", "host_restart"}
_CAUSES = {
    "host_silent": {"host_noise", "host_cut", "host_restart", "late_ticks"},
    "emergency_stop": {"emergency_pin", "stop"},
    "motor_silent": _UNSTEADY,
    "overrun": {"late_ticks"},
    "encoder_frozen": _WHEELS,
    "position_lost": {"fixes"},
    "fix_outliers": _ASTRAY,
    "path_error": _ASTRAY,
    "clearance": _ASTRAY | {"noisy fixes"},
    "slip": _ASTRAY,
    "goal_missed": _ASTRAY | {"noisy fixes", "weighted stale fixes", "tight goal", "marker_moved"},
    "no_progress": _ASTRAY | {"unfiltered noise"},
    "marker_not_seen": _UNSEEN,
    "marker_lost": _UNSEEN,
    "marker_jumped": _ASTRAY | {"marker_moved"},
    "route_blocked": {"narrow", "short approach"},
}


class Referee:
    def __init__(self, world):
        self.world = world
        self.config = world.settings.config()
        self.ledger = Ledger()
        self.troubles = set()
        self.under_way = Counter()
        self.ended_s = {}  # by trouble, unless it lasts
        self.judged_s = {}  # likewise, when both wheels had since gone `_EVIDENCE_M`
        self.unjudged_m = {}  # what each still has to go until then
        self.begin_afresh()
        self.worst_shares = Counter()  # of a stop's allowed distance
        self.sent = {(0, 0)}
        self.time_s = self.host_s = self.motor_s = self.placed_s = 0.0
        self.stop = None
        self.faults = self.lost_stop = 0
        self.note_reset()

    def begin_afresh(self):
        """All is mended and the pose is set, so only the robot's traits can excuse a fault."""
        settings = self.world.settings
        traits = {
            "wall": settings.sim.wall_x_m,
            "tight goal": settings.goal.tolerance_m,
            # A reversed encoder may have vouched for it, until a sharp turn shows otherwise.
            "misled gyro": settings.sim.gyro_reversed and bool(self.troubles & _MISLEADING),
            "reversed gyro": settings.sim.gyro_reversed,
            "narrow": settings.robot.footprint_width_m,
            "short approach": settings.safety.max_approach_m,
        }
        self.troubles = {name for name in traits if traits[name]}  # that have begun

    def on_trouble(self, name):
        self.troubles.add(name)
        self.under_way[name] += 1
        for record in (self.ended_s, self.judged_s, self.unjudged_m):
            record.pop(name, None)

    def on_mended(self, name):
        self.under_way[name] -= 1
        if not self.under_way[name]:
            self.ended_s[name] = self.time_s
            self.unjudged_m[name] = [_EVIDENCE_M, _EVIDENCE_M]

    def excuses(self, fault):
        """The troubles that may cause this fault now.

        A robot that was led astray stays so until it begins a route from its true pose.
        """
        since_s = self.time_s - _AFTERMATH_S
        if _CAUSES.get(fault, _WHEELS) >= _ASTRAY:
            since_s = min(since_s, self.placed_s - _AFTERMATH_S)
        ended_s = self.judged_s if fault in _BY_TRAVEL else self.ended_s
        lasting = {name for name in self.troubles if ended_s.get(name, math.inf) >= since_s}
        return lasting & _CAUSES.get(fault, _WHEELS)

    def note_reset(self):
        self.stop_asked = False  # by the user, who has not asked to resume since
        self.limits = Limits(self.world.settings)
        self.gain_m_s2, self.was_hard, self.was_overrun = 0.0, False, False
        # The host gives the board back an emergency stop that a reset has wiped, however late.
        self.lost_stop |= self.faults & codes.FAULT_EMERGENCY_STOP
        self.faults = 0
        self.stop = None
        self.sequence = None
        self._meet(self.world.loop.core)

    def judge(self, now_us, from_host, from_motor):
        world = self.world
        core = world.loop.core
        time_s = world.now()
        dt_s, self.time_s = time_s - self.time_s, time_s
        command, self.command = self.command, ()
        if core is not self.core:
            assert not (self.limits.v or self.limits.w), "a new core took over a moving robot"
            command = (codes.BEGIN,)
            self.motor_s = time_s  # it counts the silence from its own start
            self._meet(core)
        self.ledger.note_tick(now_us, core, command)
        accepted = command[0] if command and not refusal_in(core.outbox) else None
        faults = core.faults
        if accepted == codes.BEGIN:  # The later faults are handed over in the next tick.
            faults |= self.faults & ~codes.FIRST_FAULTS
        self._follow(accepted, faults)

        was_v, was_w = self.limits.v, self.limits.w
        v, w = core.v_um_s / 1e6, core.w_urad_s / 1e6
        cut = bool(core.faults & codes.FAULT_EMERGENCY_STOP)
        self.limits.judge(v, w, dt_s, self.protective, cut)
        was_gain, self.gain_m_s2 = self.gain_m_s2, (abs(v) - abs(was_v)) / dt_s
        gentle = world.settings.limits.jerk_m_s3 and not (self.protective or cut)
        if gentle and not self.excuses("overrun") and not self.was_hard:
            most_m_s2 = world.settings.limits.jerk_m_s3 * dt_s + 2e-6 / dt_s
            assert abs(self.gain_m_s2 - was_gain) <= most_m_s2, "breaks the jerk limit"
        self.was_hard = not gentle
        if self.stop_asked or not self.may_go:
            # Under a jerk limit, an acceleration takes time to end. An overrun hides its size.
            easing = gentle and (self.gain_m_s2 < was_gain or self.was_overrun)
            assert abs(v) <= abs(was_v) or easing, "speeds up without leave"
            assert was_v or abs(w) <= abs(was_w), "turns without leave"
        self.was_overrun = dt_s * 1e6 > 4 * self.config.period_us
        if v or w:
            world.tally["moving ticks"] += 1
            world.tally["moving ticks that excuse a wheel"] += bool(self.excuses("wheel"))
            world.tally["moving ticks of a docking"] += core.dock == codes.DOCK_ENTERING
        self.sent.add((core.left_counts_s, core.right_counts_s))
        assert self._was_sent(world.controller.speeds), "the motors took speeds never sent"

        # Bytes wait in the inbox behind a request, and may be heard a tick later.
        if from_host or world.loop.inbox.sequence != self.sequence:
            self.host_s = time_s + dt_s * (world.loop.inbox.sequence != self.sequence)
            self.sequence = world.loop.inbox.sequence
        if from_motor:
            self.motor_s = time_s
        self._count_travel(dt_s, core.faults)
        self._demand_faults(core.faults, dt_s, (was_v or was_w) and (v or w))
        self._watch_stop(faults, was_v, dt_s)

    def _count_travel(self, dt_s, faults):
        """A fault ends the wait too, as clearing it makes the guard start again."""
        robot = self.world.robot
        for name, left_m in list(self.unjudged_m.items()):
            for index, wheel in enumerate((robot.left, robot.right)):
                left_m[index] -= abs(wheel.speed_counts_s) * wheel.metres_per_count * dt_s
            if faults or max(left_m) <= 0:
                self.judged_s[name] = self.time_s
                del self.unjudged_m[name]

    def _was_sent(self, speeds):
        """The hub-motor drives take whole rpm, and one of them mixes the two wheels."""
        settings = self.world.settings
        if settings.motor.driver in ("trundle", "roboclaw", "pwm") or speeds in self.sent:
            return speeds in self.sent
        rpm = settings.robot.counts_per_rev / 60
        return any(math.dist(speeds, each) < 3 * rpm for each in self.sent)

    def _meet(self, core):
        """A new core stands still, and tells the referee of each command."""
        tick = core.tick

        def spy(now_us, left, right, flags, command, length, gyro_urad):
            self.command = tuple(command[:length])
            tick(now_us, left, right, flags, command, length, gyro_urad)

        core.tick = spy
        self.core = core
        self.command = ()
        self.protective = bool(core.held & codes.HELD_PROTECTIVE)
        self.paused = bool(core.held & codes.HELD_PAUSE)
        self.may_go = False
        self.state = codes.STATE_IDLE
        self._forgive()

    def _forgive(self):
        self.unseen_m = [0.0, 0.0]  # each wheel's travel that its encoder has hidden or belied
        self.fastest_m_s = self.longest_s = 0.0

    def _follow(self, accepted, faults):
        """Only a command lets the robot go, and only CLEAR ends a fault."""
        core, pins = self.core, self.world.pins
        extended = accepted == codes.NODE and self.state == codes.STATE_ARRIVED
        self.paused = accepted == codes.HOLD or (self.paused and accepted != codes.RESUME)
        if accepted in (codes.RESUME, codes.GO, codes.JOG, codes.DOCK, codes.UNDOCK) or extended:
            self.may_go = True
            self.protective &= accepted != codes.RESUME
        if accepted == codes.ROUTE and self._knows_its_pose():
            self.placed_s = self.time_s
        if accepted == codes.CLEAR:
            self.faults = 0
            self._forgive()
        assert not self.faults & ~faults, "a fault went away by itself"
        self.protective |= accepted == codes.PROTECTIVE_STOP or bool(pins & codes.PROTECTIVE_PIN)
        if accepted == codes.EMERGENCY_STOP or pins & codes.EMERGENCY_PIN:
            assert core.faults & codes.FAULT_EMERGENCY_STOP, "an emergency stop was ignored"
        stopped = faults or self.protective or self.paused
        if stopped or accepted in (codes.PAUSE, codes.CANCEL, codes.ROUTE):
            self.may_go = False
        self.state = core.state

    def _knows_its_pose(self):
        core, (x_m, y_m, heading_rad) = self.core, self.world.robot.pose
        turn_rad = math.remainder(core.heading_urad / 1e6 - heading_rad, math.tau)
        return math.hypot(core.x_um / 1e6 - x_m, core.y_um / 1e6 - y_m, turn_rad) < _PLACED_M

    def _demand_faults(self, faults, dt_s, moving):
        """Each cause must have been noticed in its time."""
        config, robot = self.config, self.world.robot
        if moving:
            for fault, quiet_s, most_us in (
                (codes.FAULT_HOST_SILENT, self.time_s - self.host_s, config.host_timeout_us),
                (codes.FAULT_MOTOR_SILENT, self.time_s - self.motor_s, config.motor_timeout_us),
                (codes.FAULT_OVERRUN, dt_s, config.overrun_us),
            ):
                assert faults & fault or quiet_s * 1e6 < most_us + 1, f"no {FAULTS[fault]}"
        if faults:
            return
        self.longest_s = max(self.longest_s, dt_s, self.time_s - self.motor_s)
        for index, wheel in enumerate((robot.left, robot.right)):
            speed_m_s = wheel.speed_counts_s * wheel.metres_per_count
            self.fastest_m_s = max(self.fastest_m_s, abs(speed_m_s))
            if wheel.forced_m_s is None:
                hidden = wheel.frozen or wheel.encoder_sign < 0
            else:
                hidden = not (self.may_go or moving or wheel.frozen)
            self.unseen_m[index] = self.unseen_m[index] + speed_m_s * dt_s if hidden else 0.0
            evidence_m = max(_EVIDENCE_M, 8 * wheel.metres_per_count)
            most_m = 2 * (evidence_m + self.fastest_m_s * (_WINDOW_S + self.longest_s))
            most_m += self.fastest_m_s * _LATE_S
            assert abs(self.unseen_m[index]) <= most_m, "a wheel's fault went unnoticed"

    def _watch_stop(self, faults, was_v, dt_s):
        tally = self.world.tally
        for bit, name in FAULTS.items() if faults != self.faults else ():
            if faults & bit and not self.faults & bit:
                assert self.excuses(name) or bit & self.lost_stop, f"a false alarm: {name}"
                self.lost_stop &= ~bit
                tally[name] += 1
        self.faults = faults
        if self.may_go:
            self.stop = None
        elif self.stop is None and (faults or self.protective):
            limits = self.limits
            brake_m_s2 = limits.hard_brake_m_s2 if self.protective else limits.limits.brake_m_s2
            if faults & codes.FAULT_EMERGENCY_STOP:
                brake_m_s2 = math.inf
            jerk_m_s3 = math.inf if self.was_hard else limits.limits.jerk_m_s3
            self.stop = Stop(self.world, abs(was_v), brake_m_s2, jerk_m_s3)
        elif self.stop and self.stop.ends(dt_s):
            tally["stops from speed, motor link " + ("sound" if self.stop.sound else "harmed")] += 1
            if self.stop.sound:
                kind = "bare motors" if self.config.wheel_loop else "a drive"
                self.worst_shares[kind] = max(self.worst_shares[kind], self.stop.share)
