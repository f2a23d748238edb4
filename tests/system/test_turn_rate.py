"""An edge's own limit on the turn rate."""

import pytest

from support.scripts import require
from trundle_host.client import Curve, Edge, Node, Pose, connect

pytestmark = pytest.mark.compiled_tick


@pytest.mark.parametrize(
    ("on", "turn_rad_s"),
    [("cpython", 0.1), ("cpython", 0.5), pytest.param("wasm", 0.5, marks=pytest.mark.soak)],
)
def test_it_holds_in_turns_corners_and_curves_and_ends_with_its_edges(
    on, turn_rad_s, tmp_path, cli
):
    require(on)
    slow = Edge(turn_rad_s=turn_rad_s)
    bend = Curve([(1, 1), (1, 1.6), (1.6, 1.4), (1.6, 2)], degree=3)
    route = [
        Node(0, 0),
        Node(1, 0, edge=slow),
        Node(1, 1, edge=slow),
        Node(1.6, 2, "B", heading_deg=0, edge=Edge(turn_rad_s=turn_rad_s, curve=bend)),
        Node(2, 2, "C"),
        Node(2.3, 2, heading_deg=180),
    ]
    fastest_rad_s = {True: 0, False: 0}  # by whether the limit holds
    with connect(on, start=Pose(0, 0, 3), log=tmp_path / "run.mcap") as robot:
        robot.follow(route)
        for state in robot.states():
            holds = state.last_index < 4
            fastest_rad_s[holds] = max(fastest_rad_s[holds], abs(state.w_rad_s))
            assert not state.faults and abs(state.path_error_m) < 0.01
            if state.activity == "arrived":
                break
    assert fastest_rad_s[True] == turn_rad_s and fastest_rad_s[False] > 1
    checked = cli("check", tmp_path / "run.mcap")
    assert checked.code == 0, checked.out
