"""The core's hardest arithmetic, on real MicroPython with the heap locked."""

from pathlib import Path
from random import Random

import pytest

from support.rig import Rig, micro
from support.scripts import run_script
from trundle import codes, layouts
from trundle.generated.commands import MOST_WORDS
from trundle_host.model.polyline import seen_from
from trundle_host.model.route import Edge, Node, Pose

SCRIPT = Path(__file__).parent / "scripts" / "core_ticks.py"
FAST = (
    *("limits.speed_m_s=3", "limits.wheel_speed_m_s=6", "limits.turn_rad_s=20"),
    *("limits.accel_m_s2=50", "limits.brake_m_s2=50", "limits.lateral_m_s2=50"),
    *("limits.hard_brake_m_s2=50", "limits.turn_accel_rad_s2=100", "safety.max_path_error_m=2"),
)
SLUGGISH = ("limits.speed_m_s=2.5", "limits.wheel_speed_m_s=3", "limits.brake_m_s2=0.01")
RIM = [
    (-500, -500),
    Node(0, -500, radius_m=100),
    Node(-499, -490, radius_m=100, fallback="chord"),
    Node(-499, 0, radius_m=100),
    Node(0, 0.001, radius_m=0.001),
    Node(0.001, 0.001, radius_m=0.001),
    Node(0, 0.003, heading_deg=-180),
    Node(353, 353, edge=Edge(reverse=True, clearance_m=100)),
    Node(500, 500),
]
TANGLE = [(0, 0), (1, 0), (1, 0.3), (2, 0.3), Node(2, 1, fallback="chord"), (1.7, 1), (2, 1)]


def recordings():
    yield Rig.driving(RIM, mode=codes.MODE_PREVIEW).finish()
    yield Rig.driving(RIM, *SLUGGISH, mode=codes.MODE_PREVIEW).finish()
    yield Rig.driving(RIM, *SLUGGISH, now_us=2**30 - 500_000).wait(2)
    yield Rig.driving([(x + 497, y - 500) for x, y in [(0, 0), (3, 0), (3, 2)]], *FAST).finish()
    yield Rig.driving(TANGLE).finish()
    for fallback in ("auto", "chord"):
        late = Rig.driving([(-3, 0), (0, 0)], f"corner.fallback={fallback}")
        late.until(lambda late=late: late.robot.x_m > -1.22)
        late.extend([(0, 1)])
        yield late.finish()
    jogged = Rig(*FAST)
    for sign in (1, -1):
        jogged.send(codes.JOG, sign * 30_000_000, 30_000_000)
        jogged.wait(0.2).tick(dt_us=90_000)
    yield jogged
    yield from dockings()


def dockings():
    """Sightings from the truth, and then from anywhere within the commands' ranges."""
    chance = Random(0)
    for settings, marker_um, wild in [
        ((), 300_000, False),
        (("dock.speed_m_s=1", "limits.jerk_m_s3=2", "goal.retries=1"), 8_000_000, False),
        (("dock.mount_x_m=-10", "dock.mount_y_m=10", "dock.mount_deg=45", *FAST), 10**7, True),
    ]:
        rig = Rig(*settings, start=(-1.2, 0.3, 0.35), now_us=2**30 - 500_000)
        rig.send(codes.DOCK, marker_um, 0, 0)
        rig.send(codes.GO)
        for _ in range(150):
            seen = [micro(part) for part in seen_from(Pose(marker_um / 1e6, 0, 0), rig.robot.pose)]
            if wild and chance.random() < 0.7:
                seen = [chance.choice((-most, 0, most)) for most in (10**7, 10**7, 3_141_593)]
            sigmas = chance.choice(((), (0, 0), (10**7, 3_141_593))) if wild else ()
            rig.send(codes.SIGHT, rig.inputs[-1][0], *seen, *sigmas)
            rig.wait(0.05)
        assert wild or rig.events["dock"]
        for command in [(codes.CANCEL,), (codes.CLEAR,), (codes.UNDOCK, 10**7), (codes.GO,)]:
            rig.wait(0.3).send(*command)
        yield rig.wait(0.5)


@pytest.fixture(scope="module")
def recorded():
    return [(rig.config.values(), rig.begin, rig.inputs) for rig in recordings()]


@pytest.mark.parametrize("kind", [pytest.param("unix", marks=pytest.mark.soak), "wasm"])
@pytest.mark.ci
def test_the_same_bits_with_no_allocation(kind, recorded):
    assert run_script(kind, SCRIPT, recorded) == run_script("cpython", SCRIPT, recorded)


def test_command_lengths_match_their_layouts():
    for code, names in layouts.COMMANDS.items():
        assert code == codes.BEGIN or MOST_WORDS[code] == 1 + len(names.split())
