"""Nodes at which the robot waits, or holds until it is told to go on."""

import math

import numpy as np
import pytest

from support.rig import Rig
from trundle import codes
from trundle_host.model.route import Node


def longest_rest(rig):
    """In seconds, and the true heading in degrees at its end."""
    t_s, v, w, _, _, heading, _ = np.array(rig.rows).T
    moves = np.append(np.flatnonzero((v != 0) | (w != 0)), len(t_s) - 1)
    at = np.diff(moves).argmax()
    return t_s[moves[at + 1]] - t_s[moves[at]], math.degrees(heading[moves[at + 1]])


@pytest.mark.parametrize(
    ("keys", "facing_deg"), [({}, 0), ({"heading_deg": -90}, -90), ({"tolerance_m": 0.01}, 0)]
)
def test_a_wait_comes_after_the_heading_and_before_turning_to_leave(keys, facing_deg):
    rig = Rig.driving([(0, 0), Node(0.5, 0, wait_s=2, **keys), (0.5, 0.5)]).finish()
    rest_s, heading_deg = longest_rest(rig)
    assert 2 <= rest_s < (2.35 if "tolerance_m" in keys else 2.05)
    assert heading_deg == pytest.approx(facing_deg, abs=0.5)


def test_a_wait_at_the_goal_comes_before_the_arrival():
    assert 2 < longest_rest(Rig.driving([(0, 0), Node(0.5, 0, wait_s=2)]).finish())[0] < 2.4


def test_a_pause_stops_the_clock_of_a_wait():
    rig = Rig.driving([Node(0, 0, wait_s=1), (0.3, 0)]).wait(0.5)
    rig.send(codes.PAUSE)
    rig.wait(3).send(codes.RESUME)
    assert rig.until(lambda: rig.core.v_um_s).time_s == pytest.approx(4.1, abs=0.1)


def test_a_hold_reports_its_node_and_lasts_until_resume():
    rig = Rig.driving([(0, 0), Node(0.5, 0, hold=True), (1, 0)]).wait(6)
    assert (rig.core.state, rig.passed) == (codes.STATE_PAUSED, 1)
    rig.extend([(1.2, 0)])
    assert rig.wait(1).robot.x_m == pytest.approx(0.5, abs=0.002)
    rig.send(codes.RESUME)
    assert rig.finish().passed == 3


def test_a_hold_at_the_goal_arrives_and_then_holds_an_extension():
    rig = Rig.driving([(0, 0), Node(0.3, 0, hold=True)]).finish()
    rig.extend([(0.6, 0)])
    assert rig.wait(1).core.state == codes.STATE_PAUSED
    rig.send(codes.RESUME)
    assert rig.finish().robot.x_m == pytest.approx(0.6, abs=0.002)
