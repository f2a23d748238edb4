"""The comparison with WPILib: that its yardstick is right, and that the rival is set up fairly."""

import math

import numpy as np
import pytest

from benchmarks import corners
from benchmarks.scores import limit_shares, score
from trundle_host.analysis.trial import DrivenTrack, drive
from trundle_host.model.route import Node
from trundle_host.settings import Settings, load_settings
from trundle_host.wire.words import default_start

CORNER = [Node(*point) for point in corners.ROUTES["corner"]]


@pytest.fixture
def wpilib():
    pytest.importorskip("wpimath", reason="robotpy-wpimath is not installed")
    from benchmarks import wpilib

    return wpilib


def test_a_track_that_can_be_scored_by_hand():
    """0.2 m beside the graph, at 0.5 m/s for two seconds, and then a dead stop."""
    times = np.arange(300) / 100
    track = DrivenTrack.of([(t, min(t, 2) / 2, 0.2, 0, 0.5 * (t < 2), 0) for t in times])
    result = score(track, np.array([0.001, 0.004]), [Node(0, 0), Node(1, 0)], Settings())
    assert result.time_s == pytest.approx(2, abs=0.011)
    assert (result.tracking_m, result.off_graph_m, result.goal_m) == pytest.approx(
        (0.004, 0.2, 0.2)
    )
    assert (result.limit, result.limit_share) == ("braking", pytest.approx(10))


def test_an_arc_trades_distance_from_the_graph_for_time():
    arc, stop = corners.trundle(CORNER, Settings()), corners.stopping(CORNER, Settings())
    assert arc.off_graph_m == pytest.approx(0.5 * (1 - math.cos(math.pi / 4)), abs=0.005)
    assert stop.off_graph_m < 0.003
    assert arc.time_s < stop.time_s - 1
    assert 0.99 < arc.limit_share < 1.001


def test_a_trial_streams_a_route_longer_than_the_queue():
    nodes = [Node(0.2 * index, 0) for index in range(12)]
    trial = drive(nodes, load_settings(None, ["loop.queue_nodes=4"]), default_start(nodes), 3000)
    assert trial.arrived
    assert trial.track.pose[-1, 0] == pytest.approx(2.2, abs=0.003)


@pytest.mark.parametrize(
    ("limit", "setting"),
    [
        ("speed", "speed_m_s=0.6"),
        ("lateral", "lateral_m_s2=0.1"),
        ("turn rate", "turn_rad_s=0.3"),
        ("wheel speed", "wheel_speed_m_s=0.7"),
    ],
)
def test_wpilib_plans_up_to_each_limit_and_no_further(wpilib, limit, setting):
    settings = load_settings(None, [f"limits.{setting}"])
    trajectory = wpilib.through_nodes(CORNER, settings)
    states = map(trajectory.sample, np.arange(0, trajectory.totalTime(), 0.01))
    planned = DrivenTrack.of([(s.t, 0, 0, 0, s.velocity, s.velocity * s.curvature) for s in states])
    shares = limit_shares(planned, settings)
    assert (shares[limit], shares["acceleration"]) == pytest.approx((1, 1), abs=0.03)


def test_wpilib_follows_well_and_gains_by_knowing_the_lag(wpilib):
    told = dict(corners.rivals(CORNER, Settings()))
    untold = dict(corners.rivals(CORNER, load_settings(None, ["robot.motor_lag_s=0"])))
    for name, result in told.items():
        assert result.tracking_m < min(0.01, untold[name].tracking_m)
        assert result.goal_m < 0.003
    assert told["WPILib, tangents"].off_graph_m < told["WPILib, nodes"].off_graph_m


def test_without_wpilib_the_rest_is_still_compared(monkeypatch, capsys):
    monkeypatch.setattr(corners, "find_spec", lambda name: None)
    monkeypatch.setattr(corners, "ROUTES", {"short": [(0, 0), (1, 0), (1, 1)]})
    corners.main()
    out, err = capsys.readouterr()
    assert "stopping" in out
    assert "WPILib" not in out
    assert "pip install robotpy-wpimath" in err
