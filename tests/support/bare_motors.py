"""Four robots with bare motors, from a classroom kit to a wheelchair's base. All are assumed."""

from functools import cache

from trundle_host.client import Edge, Node, connect
from trundle_host.settings import load_settings

_KEYS = (
    *("robot.diameter_left_m", "robot.diameter_right_m", "robot.track_m", "robot.counts_per_rev"),
    *("sim.mass_kg", "sim.motor_v", "sim.battery_ohm", "sim.free_rpm", "sim.stall_nm"),
    *("sim.rotor_kg_m2", "sim.friction_nm", "sim.backlash_deg", "limits.speed_m_s"),
)
ROBOTS = {
    "xrp": (0.06, 0.06, 0.155, 585, 0.45, 6, 0.6, 140, 0.12, 0.00012, 0.018, 3, 0.25),
    "romi": (0.07, 0.07, 0.141, 1440, 0.6, 7.2, 0.5, 240, 0.28, 0.00025, 0.025, 2, 0.5),
    "rover": (0.1, 0.1, 0.3, 2464, 5, 12, 0.15, 178, 1.6, 0.0025, 0.11, 1.5, 0.6),
    "wheelchair": (0.25, 0.25, 0.55, 2048, 30, 24, 0.05, 130, 60, 0.12, 2.5, 1.5, 1),
}
_LOADS_KG = {"xrp": 0.2, "romi": 0.3, "rover": 3, "wheelchair": 40}

ROUTE = [
    *(Node(0, 0), Node(1.5, 0), Node(1.5, 1.2), Node(2.7, 1.2, stop=True)),
    Node(2.7, 2.2, stop=True),
    Node(2.7, 1.5, edge=Edge(reverse=True)),
]


def built(name):
    pairs = zip(_KEYS, ROBOTS[name], strict=True)
    return ["motor.driver=pwm", *(f"{key}={value}" for key, value in pairs)]


def hard_case(name):
    """The load, a battery that is nearly flat, and more friction."""
    sim = load_settings(None, built(name)).sim
    return [
        *(f"sim.mass_kg={sim.mass_kg + _LOADS_KG[name]}", "sim.battery_share=0.85"),
        *(f"sim.battery_ohm={2 * sim.battery_ohm}", f"sim.friction_nm={1.3 * sim.friction_nm}"),
    ]


@cache
def tuning(name):
    with connect("cpython", load_settings(None, built(name))) as robot:
        return [f"{key}={value}" for key, value in robot.tune().items()]


def tuned(name, *overrides):
    return load_settings(None, [*built(name), *tuning(name), *overrides])
