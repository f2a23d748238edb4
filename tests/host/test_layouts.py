"""Layouts: ways through them, their problems, and both file formats."""

import json
import math
from dataclasses import replace

import jsonschema
import pytest

from support.floors import room, write_map
from support.graphs import graph
from trundle_host.analysis.planning.plan import plan_route
from trundle_host.cli import main
from trundle_host.client import Curve, Edge, Node, NodePassed, Pose, TrundleError, connect
from trundle_host.files.readers.maps import read_map
from trundle_host.layouts import Layout, LayoutEdge, Station, read_layout
from trundle_host.settings import Settings

BEND = Curve([(5, 1), (6.5, 2.5), (5, 4)], 2, weights=(1, 1.5, 1))


def site():
    """A ring A B C D that runs both ways, with a curve from B to C, and a spur from D to E."""
    places = {"A": (1, 1), "B": (5, 1), "C": (5, 4), "D": (1, 4), "E": (1, 5)}
    layout = Layout({name: Node(*at, name) for name, at in places.items()})
    for a, b in ("AB", "BC", "CD", "DA", "DE"):
        layout.edges += [LayoutEdge(a, b, id=a + b), LayoutEdge(b, a, id=b + a)]
    layout.edges[2].edge = Edge(1.5, 0.9, curve=BEND)
    layout.edges[-1] = replace(layout.edges[-1], edge=Edge(reverse=True), turns_at_start="none")
    layout.stations = {"pick": Station(["B"], "Shelf 1", 90, wait_s=1), "drop": Station(["E", "C"])}
    return layout


def ids(nodes):
    return "".join(node.id for node in nodes)


def test_a_stations_work_applies_only_where_it_is_visited():
    layout = site()
    assert not any(node.stops for node in layout.way("A", "C", via=["B"]))
    way = layout.way("A", "drop", via=["shelf 1"], hold=True)
    assert ids(way) == "ABC"
    assert (way[1].heading_deg, way[1].wait_s, way[1].hold, way[2].hold) == (90, 1, True, False)
    assert ids(layout.way("A", "drop")) == "ADE"


@pytest.mark.parametrize("avoid", ["A:B", ("A", "B"), "AB"])
def test_a_way_goes_round_what_it_avoids(avoid):
    assert ids(site().way("A", "B", avoid=[avoid])) == "ADCB"
    assert ids(site().way("A", "C", avoid=["D"])) == "ABC"


@pytest.mark.parametrize(
    ("avoid", "cause"),
    [
        (["B", "D"], "no way leads from node 'A' to 'C' by the edges that are open"),
        (["A:C"], "no edge leads from 'A' to 'C'"),
        (["Z"], "--avoid: there is no node 'Z'"),
    ],
)
def test_what_cannot_be_avoided_is_refused(avoid, cause):
    with pytest.raises(TrundleError, match=cause):
        site().way("A", "C", avoid=avoid)


def test_a_robot_in_a_blocked_aisle_goes_back_and_round():
    layout = site()
    with connect("cpython", start=Pose(1, 1, 0)) as robot:
        robot.follow(layout.way(robot.state.pose, "pick"))
        robot.sleep(2)
        robot.reroute(layout.way(robot.state.pose, "pick", avoid=["A:B"]))
        while robot.state.pose.y_m < 2:
            assert robot.state.pose.x_m < 3.6  # It goes no further into the aisle than it must.
            robot.sleep(0.1)
        assert robot.state.pose.x_m == pytest.approx(1, abs=0.01)
        assert robot.wait().node == "B"
        passed = [event.node for event in robot.poll() if isinstance(event, NodePassed)]
        assert [name for name in passed if name != "branch"] == list("ADCB")
        assert robot.state.pose == pytest.approx((5, 1, math.pi / 2), abs=0.02)


def test_a_way_from_a_pose_begins_on_the_edge_under_it():
    layout = site()
    assert ids(layout.way(Pose(5.9, 2.5, 1.6), "D")) == "BCD"
    assert ids(layout.way(Pose(2, 1.1, 0), "D")) == "BAD"
    layout.edges = [edge for edge in layout.edges if edge.id != "BA"]
    with pytest.raises(TrundleError, match="is on the edge from 'A' to 'B', which is closed"):
        layout.way(Pose(2, 1, 0), "D", avoid=["A:B"])


def test_every_problem_is_listed_at_once(tmp_path, capsys):
    layout = site()
    layout.nodes |= {name: Node(x, 5, name) for name, x in (("F", 3), ("G", 5), ("H", 6))}
    layout.nodes["A"] = replace(layout.nodes["A"], radius_m=9, fallback="stop")
    layout.edges += [LayoutEdge("C", "G"), LayoutEdge("F", "D")]
    layout.stations |= {"in": Station(["F"]), "<b>out": Station(["G"])}
    map_file = write_map(tmp_path, room(8, 6, (2.8, 3.8, 3.2, 4.05)))
    found = {(each.kind, "".join(each.ids)) for each in layout.problems(floor=read_map(map_file))}
    assert found == {
        *[("edge", "CD"), ("edge", "DC"), ("corner", "BAD"), ("corner", "DAB")],
        *[("station", "in"), ("station", "<b>out"), ("node", "H")],
    }
    layout.save(tmp_path / "site.lif")
    words = ["layout", tmp_path / "site.lif", "--map", map_file, "--html", tmp_path / "site.html"]
    assert main([*map(str, words), "-o", str(tmp_path / "site.geojson")]) == 1
    assert "station 'in': cannot be reached" in capsys.readouterr().out
    assert "<b>out" not in (tmp_path / "site.html").read_text()
    assert read_layout(tmp_path / "site.geojson").stations.keys() == layout.stations.keys()
    assert site().problems() == []


@pytest.mark.parametrize("suffix", [".json", ".geojson"])
def test_a_layout_reads_back_the_same(tmp_path, caplog, suffix):
    site().save(tmp_path / f"site{suffix}")
    read = read_layout(tmp_path / f"site{suffix}")
    assert (read.nodes, read.edges) == (site().nodes, site().edges)
    assert {*read.stations.pop("drop").nodes} == {"C", "E"}
    assert read.stations == {"pick": site().stations["pick"]}
    assert not caplog.messages
    assert Layout.from_json(json.loads(json.dumps(read.as_json()))) == read


def test_a_bad_edit_leaves_the_old_file(tmp_path):
    layout, path = site(), tmp_path / "site.json"
    layout.save(path)
    before = path.read_text()
    layout.edges[0].edge = Edge(speed_m_s=-1)
    with pytest.raises(TrundleError, match="speed_m_s: must be at least"):
        layout.save(path)
    assert path.read_text() == before


def edited(layout):
    """Through the plain form, as a page does it."""
    data = json.loads(json.dumps(layout.as_json()))
    data["nodes"]["A"]["x"] = 0.5
    data["edges"][0]["edge"]["speed_m_s"] = 0.7
    del data["nodes"]["E"]
    data["edges"] = [each for each in data["edges"] if "E" not in (each["start"], each["end"])]
    data["nodes"]["new"] = {"id": "new", "x": 7, "y": 1}
    data["edges"].append({"start": "B", "end": "new", "id": "77"})
    data["stations"] = {"pick": {"nodes": ["B"], "hold": True}}
    return Layout.from_json(data)


def test_saving_geojson_keeps_every_key_that_is_not_edited(tmp_path):
    points = {"A": [0, 0], "B": [1, 0, 5], "E": [2, 2]}
    edges = [("A", "B", {"abs_speed_limit": 0.2, "class": "aisle"}, {"x": [1]}), ("B", "E", {})]
    keys = {"A": {"colour": "red"}, "B": {"station": "pick", "wait_s": 3}}
    path = tmp_path / "site.geojson"
    path.write_text(text := graph(points, edges, keys, owner="us"))
    layout = read_layout(path)
    assert (layout.nodes["B"].wait_s, layout.stations["pick"].wait_s) == (None, 3)
    assert json.loads(layout.as_text("geojson")) == json.loads(text)
    edited(layout).save(path)
    assert read_layout(path) == edited(layout)
    kept = ['"class": "aisle"', '"colour": "red"', '"owner": "us"', '"x": [']
    assert [each for each in kept if each not in path.read_text()] == []


def test_saving_lif_keeps_other_keys_and_other_vehicles(tmp_path):
    document, path = json.loads(site().as_text("lif")), tmp_path / "site.json"
    part = document["layouts"][0]
    part["nodes"][0]["nodePosition"]["z"] = 3
    part["nodes"][4]["vehicleTypeNodeProperties"].append({"vehicleTypeId": "fork"})
    part["edges"][0]["vehicleTypeEdgeProperties"][0]["lamp"] = {"x": "blue"}
    path.write_text(json.dumps(document))
    layout = read_layout(path, vehicle_type="trundle")
    assert json.loads(layout.as_text("lif")) == document
    edited(layout).save(path)
    read = read_layout(path, vehicle_type="trundle")
    assert (read.nodes, read.stations) == (edited(layout).nodes, edited(layout).stations)
    assert read.edges == edited(layout).edges
    assert list(read_layout(path, vehicle_type="fork").nodes) == ["E"]
    assert ['"z": 3' in path.read_text(), '"x": "blue"' in path.read_text()] == [True, True]


def test_saving_over_a_file_with_comments_keeps_a_copy(tmp_path):
    path = tmp_path / "site.lif"
    plain = site().as_text("lif").replace("Shelf 1", r"Shelf \"1\" // a/b")
    commented = "// Surveyed in March.\n" + plain
    for text in (plain, commented, commented):
        path.write_text(text)
        read_layout(path).save(path)
    copies = {each.name: each.read_text() for each in tmp_path.iterdir() if each != path}
    assert copies == {"site_saved_1.lif": commented, "site_saved_2.lif": commented}


def test_lifs_rotation_speed_limits_the_edge(tmp_path):
    document, path = json.loads(site().as_text("lif")), tmp_path / "site.json"
    document["layouts"][0]["edges"][0]["vehicleTypeEdgeProperties"][0]["maxRotationSpeed"] = "0.3"
    path.write_text(json.dumps(document))
    layout = read_layout(path)
    assert layout.way("A", "B")[1].edge.turn_rad_s == 0.3
    layout.source = None
    assert '"maxRotationSpeed": 0.3' in layout.as_text("lif")


EXAMPLES = [(n, None) for n in (1, 3, 5, 6, 11, 13, 17)]
EXAMPLES += [(n, f"Vehicle_Type_{kind}") for n in (8, 19) for kind in (1, 2)]


@pytest.mark.parametrize(("number", "vehicle"), EXAMPLES)
def test_lifs_own_examples(public_data, tmp_path, number, vehicle):
    layout = read_layout(public_data / f"lif/example_{number:02}.json", vehicle_type=vehicle)
    sideways = {(17, None): 2, (19, "Vehicle_Type_2"): 1}.get((number, vehicle), 0)
    problems = [each for each in layout.problems() if (number, each.kind) != (3, "corner")]
    assert ["sideways" in each.message for each in problems] == [True] * sideways
    for edge in layout.edges:
        plan = plan_route(layout.way(edge.start, edge.end), Settings())
        assert plan.length_m == pytest.approx(layout.length_m(edge), abs=1e-3)
    schema = json.loads((public_data / "lif/LIF.schema").read_bytes())
    layout.save(tmp_path / "same.json")
    layout.save(tmp_path / "graph.geojson")
    read_layout(tmp_path / "graph.geojson").save(tmp_path / "back.json")
    for name, kind in (("same.json", vehicle), ("back.json", None)):
        jsonschema.validate(json.loads((tmp_path / name).read_text()), schema)
        assert read_layout(tmp_path / name, vehicle_type=kind) == layout


@pytest.mark.parametrize("name", ["depot", "warehouse"])
def test_nav2s_graphs_as_lif(public_data, tmp_path, name):
    layout = read_layout(public_data / f"nav2/{name}_graph.geojson")
    layout.save(tmp_path / "site.json")
    schema = json.loads((public_data / "lif/LIF.schema").read_bytes())
    jsonschema.validate(json.loads((tmp_path / "site.json").read_text()), schema)
    read = read_layout(tmp_path / "site.json")
    assert read.nodes == layout.nodes
    assert [replace(e, id="") for e in read.edges] == [replace(e, id="") for e in layout.edges]


def test_lifs_rules_on_turns_and_loads(public_data):
    back_and_forth = read_layout(public_data / "lif/example_03.json")
    assert plan_route(back_and_forth.way("N1", "N1", via=["N2"]), Settings()).length_m == 22
    with pytest.raises(TrundleError, match=r"node N1: .* turn on the spot .* forbids"):
        plan_route(back_and_forth.way("N2", "N2", via=["N1"]), Settings())
    loads = read_layout(public_data / "lif/example_11.json")
    assert ids(loads.way("N1", "N4", loaded=True)) == "N1N2N3N4"
    with pytest.raises(TrundleError, match="no way leads"):
        loads.way("N1", "N4", loaded=False)
    with pytest.raises(TrundleError, match="'Vehicle_Type_2'; add --vehicle-type"):
        read_layout(public_data / "lif/example_08.json")


def test_odd_values_are_refused_by_name_or_do_no_harm(tmp_path):
    document, path = json.loads(site().as_text("lif")), tmp_path / "site.json"
    edges = [each["vehicleTypeEdgeProperties"][0] for each in document["layouts"][0]["edges"]]
    document["metaInformation"] = ["ours"]
    edges[0]["vehicleOrientation"] = 1e308
    path.write_text(json.dumps(document))
    assert json.loads(read_layout(path).as_text("lif"))["metaInformation"]["creator"] == "Trundle"
    knots = edges[2]["trajectory"]["knotVector"]
    knots[knots.count(0)] = 1e-320
    path.write_text(json.dumps(document))
    with pytest.raises(TrundleError, match="knots that are too close"):
        read_layout(path)
    with pytest.raises(TrundleError, match="'A' is too far out"):
        Layout.from_json({"nodes": {"A": {"id": "A", "x": 1e308, "y": 0}}})


def test_an_edge_for_a_misspelt_vehicle_type_is_noted(tmp_path, caplog):
    document, path = json.loads(site().as_text("lif")), tmp_path / "site.json"
    document["layouts"][0]["edges"][0]["vehicleTypeEdgeProperties"][0]["vehicleTypeId"] = "trundel"
    path.write_text(json.dumps(document))
    assert len(read_layout(path).edges) == len(site().edges) - 1
    assert "left out edges for 'trundel'" in caplog.text


def test_a_nurbs_with_bad_knots_and_too_many_nodes_are_refused_by_name(tmp_path):
    document, path = json.loads(site().as_text("lif")), tmp_path / "site.json"
    part = document["layouts"][0]
    part["edges"][2]["vehicleTypeEdgeProperties"][0]["trajectory"]["knotVector"][1] = 1
    path.write_text(json.dumps(document))
    with pytest.raises(TrundleError, match=r"edges\[2\].*trajectory: the curve has knots that dec"):
        read_layout(path)
    part["nodes"] = [{}] * 200_001
    path.write_text(json.dumps(document))
    with pytest.raises(TrundleError, match="more than the limit of 200000 nodes"):
        read_layout(path)


@pytest.mark.parametrize("flip", [1, -1])
def test_a_geojson_edge_with_five_points_is_the_drawn_line(tmp_path, flip):
    points = [[0, 0.01], [1, 0.5], [2, 0.7], [3, 0.5], [4, 0]]
    text = graph({"A": [0, 0], "B": [4, 0]}, [("A", "B", {})])
    (tmp_path / "g.geojson").write_text(text.replace("[[9, 9]]", json.dumps([points[::flip]])))
    plan = plan_route(read_layout(tmp_path / "g.geojson").way("A", "B"), Settings())
    assert max(each.point(0.5)[1] for each in plan.segments) == pytest.approx(0.7, abs=0.005)


def test_plan_starts_from_the_robot_and_avoids(tmp_path, capsys):
    site().save(tmp_path / "site.lif")
    words = ["--start", "2,1,0", "--to", "pick", "--avoid", "A:B", "--json"]
    assert main(["plan", str(tmp_path / "site.lif"), "--to", "A", *words]) == 0
    said = capsys.readouterr()
    assert [node["id"] for node in json.loads(said.out)["nodes"]] == list("BADCB")
    assert "--to is given 2 times, and only the last counts" in said.err
