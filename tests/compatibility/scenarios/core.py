"""The core with no client before it, for what a client would never let through."""

from contextlib import contextmanager

from compatibility.scenarios.robots import BRISK
from support.rig import Rig, node_command
from trundle import codes
from trundle_host.client import Edge, Node

UNSET = codes.UNSET


@contextmanager
def _rig(run, *settings, **options):
    rig = Rig(*BRISK, *settings, **options)
    yield rig
    run.see(*rig.rows)
    run.see(*([name, vars(event)] for name, events in rig.events.items() for event in events))


def refusals(run):
    """Every command, right and wrong, in each mode and in each state."""
    commands = [
        *((code,) for code in range(20)),
        (codes.JOG, 10**8, 0),
        (codes.JOG, 1000, 0),
        (codes.REPLACE, 0),
        (codes.REPLACE, 99),
        (codes.REPLACE, 2, 900_000_000, 0),
        (codes.REPLACE, 2, 1_000_000, 500_000),
        (codes.LIMIT_SPEED, 0),
        (codes.LIMIT_ACCELERATION, 0, UNSET, UNSET),
        (codes.SET_POSE, 900_000_000, 0, 0),
        (codes.SET_POSE, 20_000_000, 0, 0),
        (codes.FIX, -1, 0, 0, 0, UNSET),
        node_command(9, Node(1, 1), False),
        node_command(4, Node(2, 2, edge=Edge(clearance_m=0.01)), False),
        node_command(4, Node(2, 2), False),
    ]
    route = [(0, 0), (1, 0), (1, 1), (2, 1)]
    for mode in (codes.MODE_DRIVE, codes.MODE_PREVIEW, codes.MODE_OBSERVE):
        for driven_s in (None, 0.15, 0.4):
            for command in commands:
                with _rig(run, "loop.queue_nodes=4", "history.recent_poses=2", mode=mode) as rig:
                    if driven_s:
                        rig.follow(route).wait(driven_s)
                    run.see([command, rig.send(*command)])
                    del rig.wait(0.05).rows[:-2]


def stuck(run):
    """The wheels turn, but something keeps putting the robot back."""
    with _rig(run, "loop.rate_hz=20", "fixes.gate_m=5") as rig:
        rig.follow([(0, 0), (5, 0)]).wait(0.3)
        for _ in range(150):
            rig.send(codes.FIX, rig.inputs[-1][0], 0, 0, 0, 2**29)
            rig.wait(0.1)


def missed_goals(run):
    """A push as the robot arrives makes it correct itself, back up or give up."""
    for heading_deg in (None, 60):
        for left_m_s, right_m_s in [(0.2, 0.2), (-0.2, -0.2), (0.3, -0.2), (0.5, 0.1)]:
            with _rig(run, "goal.retries=1", "goal.tolerance_m=0.005") as rig:
                rig.follow([(0, 0), Node(0.5, 0, heading_deg=heading_deg)]).wait(0.8)
                rig.until(lambda rig=rig: not (rig.core.v_um_s or rig.core.w_urad_s), 10)
                wheels = rig.robot.left, rig.robot.right
                wheels[0].forced_m_s, wheels[1].forced_m_s = left_m_s, right_m_s
                rig.wait(0.15)
                wheels[0].forced_m_s = wheels[1].forced_m_s = None
                rig.wait(6)


def far_and_long(run):
    """Crossed wires, a clock that wraps, and a long way at the edge of the map."""
    wiring = ("robot.swap_encoders=true", "robot.swap_motors=true", "history.trail_bytes=512")
    fast = ("loop.rate_hz=20", "limits.speed_m_s=3", "limits.wheel_speed_m_s=4")
    with _rig(run, *wiring, *fast, start=(460, 499, 0), now_us=2**30 - 10**6) as rig:
        rig.wait(3).follow([(460, 499), (499, 499), (499, 495)]).wait(20)


SCENARIOS = [refusals, stuck, missed_goals, far_and_long]
