"""Waypoints as ROS users save them."""

import pytest

from trundle_host.errors import TrundleError

LIST = "- {x: 0, y: 0, yaw: 0.3}\n- x: 2\n  y: 1.5\n  yaw: 1.5707963\n"
RVIZ = """waypoints:
  waypoint0:
    pose: [0, 0, 0]
    orientation: [1, 0, 0, 0]
  waypoint1:
    pose:
      - 2
      - 1.5
      - 0
    orientation: [0.70710678, 0, 0, 0.70710678]
"""
NAMED = """waypoints:
  waypoint0: {pose: {x: 0, y: 0, z: 0}, orientation: {w: 1, x: 0, y: 0, z: 0}}
  waypoint1: {pose: {x: 2, y: 1.5, z: 0}, orientation: {w: 0.7071, x: 0, y: 0, z: 0.7071}}
"""


@pytest.mark.parametrize(
    "text", [LIST, RVIZ, NAMED, LIST.replace(": ", ":\u00a0"), LIST + "\0" * 9]
)
def test_yaml_is_a_route_that_stops_only_at_its_goal(route, text):
    read = route(text)
    assert (read.each("x"), read.each("y")) == ([0, 2], [0, 1.5])
    assert read.each("heading_deg") == [None, pytest.approx(90)]
    assert "only the last heading is used" in read.said


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (LIST.replace("1.5707963", "90"), "not in radians"),
        (LIST.replace("1.5707963", ""), "'1': yaw: a number is missing"),
        (RVIZ.replace("waypoint1", "waypoint0"), "a key is repeated"),
        ("- a: &a [1, 1]\n- b: &b [*a, *a]\n- c: [*b, *b]\n", "an alias is nested"),
        ("0,0,0\n2,1,1.57\n", "such as x,y,yaw"),
        ("0,0,0,0,0,0,1\n2,1,0,0,0,0,1\n", "such as x,y,z,qx,qy,qz,qw"),
    ],
)
def test_what_is_ambiguous_is_refused_with_advice(route, text, cause):
    with pytest.raises(TrundleError, match=cause):
        route(text)


@pytest.mark.parametrize(
    "text", ["x,y,yaw\n0,0,0\n2,1,1.57\n", "x,y,z,qx,qy,qz,qw\n0,0,0,0,0,0,1\n2,1,0,0,0,0,1\n"]
)
def test_that_advice_gives_the_route(route, text):
    read = route(text)
    assert (read.each("x"), read.each("y")) == ([0, 2], [0, 1])
    assert "ignored" in read.said
