"""What Nav2's graphs say beyond their shape: limits, costs, frames and operations."""

import json

import pytest

from support.graphs import graph
from trundle_host.errors import TrundleError
from trundle_host.files.readers.routes import read_route
from trundle_host.layouts import read_layout
from trundle_host.model.route import Edge
from trundle_host.settings.sources import EXAMPLES

# From A to C it is 2 m by B, and 2.83 m by D.
POINTS = {"A": [0, 0], "B": [1, 0], "C": [2, 0], "D": [1, 1]}
SHORT, LONG = ["A", "B", "C"], ["A", "D", "C"]


def diamond(metadata=None, properties=None, others=None, **more):
    """The edge from A to B has `metadata` and `properties`, and the rest have `others`."""
    rest = [(a, b, others or {}) for a, b in ("BC", "AD", "DC")]
    return graph(POINTS, [("A", "B", metadata or {}, properties), *rest], **more)


def test_nav2s_usual_keys_get_no_remark(route):
    usual = {"cost": 0, "overridable": True}
    text = diamond(None, usual, node_keys={"A": {"frame": "map"}}, crs={}, name="depot")
    assert route(text, "A", "C").said == ""


@pytest.mark.parametrize(
    "properties",
    [
        {"speed_m_s": 0.3},
        {"edge": {"speed_m_s": 0.3}},
        {"metadata": {"edge": {"Speed_M_S": "0.3"}}},
        {"metadata": json.dumps({"speed_m_s": 0.3})},
        {"metadata": json.dumps({"speed_limit": 30})},
        {"edge": json.dumps({"abs_speed_limit": 0.3})},
    ],
)
def test_an_edges_speed_is_read_wherever_it_was_put(route, properties):
    read = route(diamond(None, properties), "A", "C")
    assert (read.nodes[1].edge, read.said) == (Edge(0.3), "")


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (diamond({"clearence_m": 1}), "'clearence_m' of lines; did you mean 'clearance_m'"),
        (diamond({"class": "aisle", "penalty": 2}), "keys of lines: 'class', 'penalty'"),
        (diamond(None, {"metadata": "speed_m_s=0.3"}), "keys of lines: 'metadata'"),
        (diamond({"speed_m_s": 0.1}, {"speed_m_s": 1}), "'metadata.speed_m_s' of lines"),
        (diamond({"radius_m": 2}), "'radius_m'"),
        (diamond(node_keys={"B": {"raduis_m": 2}}), "of points; did you mean 'radius_m'"),
        (diamond(node_keys={"B": {"edge": {"speed_m_s": 0.3}}}), "'speed_m_s'"),
        (diamond(speed_limit=5), "beside its features: 'speed_limit'"),
        (diamond(None, {"cost": 50}), "ignored its cost"),
        (diamond().replace("[1, 1]", "[1, 1, 3]"), "node 'D': ignored the height"),
        (graph(POINTS, [("A", "C", {}), ("B", "B", {})]), "leads back to its own node"),
    ],
)
def test_what_is_ignored_is_named(route, text, note):
    assert note in route(text, "A", "C").said


def test_a_points_own_keys_are_read(route):
    keys = {"B": {"metadata": {"wait_s": 2, "hold": "true", "tolerance_m": 0.01}}}
    read = route(diamond({"turn_on_spot": False}, node_keys=keys), "A", "C")
    node = read.nodes[1]
    assert (node.wait_s, node.hold, node.tolerance_m) == (2, True, 0.01)
    assert (node.turn_on_spot, node.edge.turn_on_spot, read.said) == (True, False, "")


@pytest.mark.parametrize(
    "operations",
    [
        {"door": {"type": "open_door", "trigger": "ON_ENTER"}},
        [{"type": "open_door"}],
        json.dumps({"door": {"type": "open_door"}}),
        "open_door",
    ],
)
def test_operations_on_the_way_are_named(route, operations):
    text = diamond(None, {"operations": operations}, node_keys={"B": {"operations": operations}})
    said = route(text, "A", "C").said.splitlines()
    assert ["node 'B'" in said[0], "edge from 'A' to 'B'" in said[1]] == [True, True]
    assert all("'open_door'" in line for line in said)
    assert route(text, "A", "D").said == ""


def test_nodes_in_two_frames_are_refused(route):
    frames = {"A": {"frame": "map"}, "B": {"frame": "/map"}, "D": {"frame": "floor_2"}}
    with pytest.raises(TrundleError, match="frame: 'floor_2', but other nodes are in 'map'"):
        route(diamond(node_keys=frames), "A", "C")


def test_a_speed_limit_that_looks_like_a_fraction_gets_a_warning(route):
    read = route(diamond({"speed_limit": 0.85}), "A", "B")
    assert read.nodes[1].edge.speed_m_s == pytest.approx(0.0085)
    assert "percentage, so 0.85 means 0.0085 m/s; for 85% write 85" in read.said


@pytest.mark.parametrize(
    ("text", "nav2s"),
    [
        (diamond(None, {"cost": 50, "overridable": False}), LONG),
        (diamond(None, {"cost": "50", "overridable": "False"}), LONG),
        (diamond(None, {"cost": 1.8, "overridable": False}), SHORT),
        (diamond(None, {"cost": 50, "overridable": True}), SHORT),
        (diamond({"speed_limit": 50}, others={"speed_limit": 100}), LONG),
        (diamond({"speed_limit": 60}, others={"speed_limit": 100}), SHORT),
    ],
)
def test_the_default_is_the_shortest_way_and_says_when_nav2_takes_another(route, text, nav2s):
    assert route(text, "A", "C", route_by="cost").each("id") == nav2s
    shortest = route(text, "A", "C")
    assert shortest.each("id") == SHORT
    assert ("'A', 'D', 'C'; add --route-by cost" in shortest.said) == (nav2s == LONG)


def test_a_fixed_cost_is_named_even_where_it_changes_nothing(route):
    said = route(diamond(None, {"cost": 1, "overridable": False}), "A", "C").said
    assert "edge from 'A' to 'B': its cost counts only with --route-by cost" in said


def test_a_graph_that_is_read_once_gives_many_ways(tmp_path):
    (tmp_path / "depot.geojson").write_text(diamond())
    depot = read_layout(tmp_path / "depot.geojson")
    assert [node.id for node in depot.way("A", "C")] == SHORT
    assert [node.id for node in depot.way("A", "C", via=["D"])] == LONG
    with pytest.raises(TrundleError, match="must be length or cost"):
        depot.way("A", "C", route_by="time")


@pytest.mark.parametrize("name", ["depot", "warehouse"])
def test_nav2s_own_graphs_get_no_remark(public_data, caplog, name):
    assert len(read_layout(public_data / f"nav2/{name}_graph.geojson").nodes) > 30
    assert not caplog.messages


def test_an_edges_id_that_was_saved_with_a_point_can_be_avoided(tmp_path):
    text = (EXAMPLES / "site.geojson").read_text("utf-8").replace('"id": 9,', '"id": 9.0,')
    (tmp_path / "site.geojson").write_text(text, "utf-8")
    way = read_route(tmp_path / "site.geojson", "dock", "A", avoid=["9"]).nodes
    assert way[1].id == "packing"


def test_a_lif_file_with_text_before_its_json_is_not_taken_for_a_table(tmp_path):
    (tmp_path / "site.lif").write_text('```json\n{"layouts": []}\n```\n')
    with pytest.raises(TrundleError, match=r"line 1, column 1: not JSON: .* at '```json'"):
        read_route(tmp_path / "site.lif", "A", "B")
