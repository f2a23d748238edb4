"""At either end of a setting's range, a robot is refused, or it keeps its limits and arrives."""

import math
import random

import numpy as np
import pytest

from support.limits import Limits
from trundle_host.analysis.planning.plan import plan_route
from trundle_host.analysis.trial import drive
from trundle_host.errors import TrundleError
from trundle_host.model.route import ORIGIN, Edge, Node
from trundle_host.settings import load_settings
from trundle_host.settings.conversion import CORE_ROWS

pytestmark = pytest.mark.compiled_tick

_NUMBERS = [row for row in CORE_ROWS if row.declared.least is not None]
ENDS = [f"{row.name}={end}" for row in _NUMBERS for end in (row.declared.least, row.declared.most)]


def route(size_m):
    back = Edge(reverse=True)
    corner, stop = Node(size_m, 0), Node(size_m, size_m, stop=True)
    return [Node(0, 0), corner, stop, Node(size_m, size_m / 2, edge=back, heading_deg=80)]


def outcome(*overrides, longest_ticks):
    """Refused, too slow to try, arrived, or the faults. The simulated robot has the stated lag."""
    lags = [each.split("=")[1] for each in overrides if each.startswith("robot.motor_lag_s")]
    truth = [f"sim.wheel_lag_s={lags[-1]}", "sim.command_delay_s=0"] if lags else []
    try:
        settings = load_settings(None, [*overrides, *truth])
        for size_m in (0.6, 0.06):
            plan = plan_route(route(size_m), settings, ORIGIN)
            plan_ticks = plan.duration_s * settings.loop.rate_hz
            if plan_ticks < longest_ticks:
                break
        else:
            return "too slow to try"
    except TrundleError:
        return "refused"
    most_ticks = math.ceil(3 * plan_ticks + 60 * settings.loop.rate_hz)
    trial = drive(route(size_m), settings, ORIGIN, most_ticks)
    assert trial.arrived or trial.faults, "neither an arrival nor a fault"
    limits, track = Limits(settings), trial.track
    for step in zip(track.v_m_s[1:], track.w_rad_s[1:], np.diff(track.t_s), strict=True):
        limits.judge(*step)
    return "arrived" if trial.arrived else "+".join(trial.faults)


def quick_unless_slow(end):
    slow = end.startswith(("limits", "loop")) and float(end.split("=")[1]) not in (3, 6, 20, 50)
    return pytest.param(end, marks=[pytest.mark.soak] * slow)


@pytest.mark.parametrize("end", [quick_unless_slow(end) for end in ENDS])
def test_one_setting_at_an_end(end):
    assert outcome(end, longest_ticks=150_000) in ("refused", "arrived")


@pytest.mark.soak
@pytest.mark.parametrize("seed", range(600))
def test_several_settings_at_their_ends(seed):
    ends = random.Random(seed).sample(ENDS, 4)
    result = outcome(*ends, longest_ticks=6000)
    chosen = {"path_error", "clearance", "goal_missed"}  # by thresholds that are the user's own
    assert result in ("refused", "too slow to try", "arrived") or set(result.split("+")) <= chosen
