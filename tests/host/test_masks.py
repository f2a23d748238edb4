"""Several maps of one floor, speed masks, and maps as people have them."""

import json
from unittest.mock import Mock

import numpy as np
import pytest

from support.floors import room, write_map
from trundle_host.analysis.planning.plan import plan_route
from trundle_host.cli import main
from trundle_host.client import Edge, LinkError, Node, NodePassed, Pose, TrundleError, connect
from trundle_host.files.readers.maps import read_map
from trundle_host.layouts import Layout, LayoutEdge, read_layout
from trundle_host.settings import Settings, load_settings

SCALE = {"mode": "scale", "free_thresh": 0, "occupied_thresh": 1}


@pytest.fixture
def write(tmp_path):
    def write(name, pixels, **keys):
        (tmp_path / name).mkdir()
        return write_map(tmp_path / name, pixels, **keys)

    return write


@pytest.mark.parametrize("order", [1, -1])
def test_a_cell_is_blocked_if_any_map_blocks_it(write, tmp_path, capsys, order):
    floor = write("floor", room(6, 4, (1, 3, 1.1, 3.1)))
    mask = write("mask", room(3, 2, (1.5, 0, 1.6, 1)), resolution=0.1, origin=[0.02, 0, 0])
    maps = [floor, mask][::order]
    places = np.array([1.05 + 3.05j, 3.01 + 1j, 3.23 + 1j, 2.9 + 1j, 3.1 + 2.1j])
    assert read_map(*maps).is_blocked(places).tolist() == [True, True, True, False, False]
    (tmp_path / "route.json").write_text(json.dumps([[1, 1], [5, 1]]))
    assert main(["plan", str(tmp_path / "route.json"), *(f"--map={each}" for each in maps)]) == 2
    assert "blocked at (3." in capsys.readouterr().err


@pytest.mark.parametrize("how", ["follow", "extend", "reroute"])
def test_the_robot_is_slow_in_a_zone_and_only_there(write, how):
    pixels = np.full((40, 240), 255, np.uint8)
    pixels[:, 100:140] = 102  # 40% from x = 5 to 7
    floor = read_map(write("floor", room(12, 2)), speed=write("speed", pixels, **SCALE))
    route, states = [Node(1, 1, "A"), Node(2, 1, "B"), Node(11, 1, "C")], []
    with connect("cpython", start=Pose(1, 1, 0), floor=floor) as robot:
        robot.follow(route[:2] if how == "extend" else route)
        robot.sleep(0.5)
        if how != "follow":
            robot.extend(route[2:]) if how == "extend" else robot.reroute(
                [*route[:2], Node(10, 1, "C")]
            )
        while robot.state.activity != "arrived":
            robot.sleep(0.05)
            states.append(robot.state)
        passed = [(e.node, e.index) for e in robot.poll() if isinstance(e, NodePassed)]
    assert passed == [("A", 0), ("B", 1), ("C", 2)]
    inside = [state for state in states if 5 <= state.pose.x_m <= 7]
    assert max(state.v_m_s for state in inside) == pytest.approx(0.4, abs=0.01)
    assert inside[20].along_m == pytest.approx(inside[20].pose.x_m - 2, abs=0.01)
    for low, high in ((2, 5), (7, 11)):
        assert max(each.v_m_s for each in states if low < each.pose.x_m < high) > 0.95


@pytest.mark.parametrize("route", [[Node(9, 1)], [Node(9, 1), Node(11, 1)]])
def test_the_way_onto_a_route_is_slow_in_a_zone_too(write, route):
    pixels = np.full((40, 240), 255, np.uint8)
    pixels[:, 100:140] = 102
    floor = read_map(write("floor", room(12, 2)), speed=write("speed", pixels, **SCALE))
    plan = plan_route(route, Settings(), Pose(4, 1, 0), floor=floor)
    speeds_m_s = [each.speed_m_s for each in plan.segments if each.length_m > 0.5]
    assert speeds_m_s == pytest.approx([0.4, 1][: len(route)], abs=0.01)


def test_a_robot_beyond_a_zone_joins_the_edge_where_it_stands(write):
    pixels = np.full((40, 240), 255, np.uint8)
    pixels[:, 100:140] = 102
    floor = read_map(write("floor", room(12, 2)), speed=write("speed", pixels, **SCALE))
    plan = plan_route([Node(1, 1), Node(11, 1)], Settings(), Pose(9, 1, 0), floor=floor)
    assert plan.length_m == pytest.approx(2)


def test_the_depots_own_masks(public_data):
    floor, keepout, speed = (
        public_data / f"nav2/depot{n}.yaml" for n in ("", "_keepout", "_speed")
    )
    layout = read_layout(public_data / "nav2/depot_graph.geojson")
    masked = read_map(floor, keepout, speed=speed)
    assert (masked.blocked == read_map(floor).blocked | read_map(keepout).blocked).all()
    blocked = [each.ids for each in layout.problems(floor=masked) if each.kind == "edge"]
    way = layout.way("1", "25", avoid=blocked)
    times_s = [plan_route(way, Settings(), floor=f).duration_s for f in (read_map(floor), masked)]
    assert times_s[1] > 1.05 * times_s[0]


@pytest.mark.parametrize(
    ("keys", "note"),
    [
        ({"origin": "[0, 0, -nan]"}, "the yaw is not a number"),
        ({"origin": [0, 0, 0.3]}, "costmap and AMCL ignore"),
    ],
)
def test_a_maps_yaw_is_noted(tmp_path, caplog, keys, note):
    assert not read_map(write_map(tmp_path, room(1, 1), **keys)).blocked.any()
    assert note in caplog.text


@pytest.mark.parametrize("folder", ["/home/robot/maps/", "C:\\maps\\"])
def test_an_image_that_is_named_by_its_path_on_the_robot(tmp_path, caplog, folder):
    path = write_map(tmp_path, room(1, 1))
    path.write_text(path.read_text().replace("map.pgm", f"{folder}map.pgm"))
    assert read_map(path).blocked.shape == (20, 20)
    assert "read the one beside it" in caplog.text


@pytest.fixture
def two_ways(write, tmp_path):
    """From A to B through a gap of 0.6 m, or round by C and D."""
    places = {"A": (1, 1), "B": (5, 1), "C": (1, 3), "D": (5, 3)}
    layout = Layout({name: Node(x, y, name) for name, (x, y) in places.items()})
    layout.edges += [LayoutEdge(*ends) for ends in ("AB", "AC", "CD", "DB")]
    layout.save(tmp_path / "site.lif")
    return layout, write("floor", room(6, 4, (3, 0, 3.1, 0.7), (3, 1.3, 3.1, 2)))


def test_a_way_goes_round_what_the_robot_with_its_load_does_not_fit_through(two_ways, caplog):
    layout, floor = two_ways

    def way(start="A"):
        return "".join(node.id for node in layout.way(start, "B", check=robot.check))

    with connect("cpython", start=Pose(1, 1, 0), floor=read_map(floor)) as robot:
        assert way() == "AB" and not caplog.messages
        robot.set_footprint(radius_m=0.35)
        assert way() == way(robot.state.pose) == "ACDB"
        assert "goes round the edge from 'A' to 'B': blocked at (3." in caplog.text
        with pytest.raises(TrundleError, match=r"the robot is on the edge .* blocked at \(3"):
            way(Pose(2, 1, 0))
        del layout.edges[2]
        with pytest.raises(TrundleError, match=r"no way .* from 'A' to 'B': blocked at \(3"):
            way()
    with pytest.raises(LinkError, match=r"^gone$"):
        layout.way("A", "B", check=Mock(side_effect=LinkError("gone")))


def test_a_way_goes_round_a_corner_but_still_uses_each_of_its_edges(caplog):
    """A long robot cannot turn at B, whose edges are narrow. It can pass B, or set off there."""
    places = {"A": (0, 0), "B": (3, 0), "C": (3, 3), "D": (6, 0), "E": (6, 3)}
    layout = Layout({name: Node(x, y, name) for name, (x, y) in places.items()})
    layout.edges += [LayoutEdge(*ends, Edge(clearance_m=0.3)) for ends in ("AB", "BC")]
    layout.edges += [LayoutEdge(*ends, Edge(clearance_m=1.5)) for ends in ("BD", "DE", "EC")]
    body = "front_m=0.9", "back_m=0.2", "width_m=0.4"
    settings = load_settings(None, [f"robot.footprint_{size}" for size in body])

    def way(*places, **options):
        return "".join(node.id for node in layout.way(*places, **options, check=robot.check))

    with connect("cpython", settings) as robot:
        assert way("A", "B") + way("B", "C") == "ABBC" and not caplog.messages
        assert way("A", "C") == way("A", "C", via=["B"]) == way(Pose(1, 0, 0), "C") == "ABDEC"
        assert "goes round the corner at 'B'" in caplog.text
        robot.follow(layout.way("A", "C", check=robot.check))
        assert robot.wait(60).node == "C"
        with pytest.raises(TrundleError, match=r"no way .* without the corner at 'B'"):
            way("A", "C", avoid=["D"])


@pytest.mark.parametrize(("radius_m", "way"), [(0.2, "AB"), (0.35, "ACDB")])
def test_the_commands_find_a_way_that_fits_the_map(two_ways, cli, tmp_path, radius_m, way):
    options = f"--map={two_ways[1]}", f"--set=robot.footprint_radius_m={radius_m}", "--json"
    planned = cli("plan", tmp_path / "site.lif", "--from=A", "--to=B", *options).json()
    assert "".join(node["id"] for node in planned["nodes"]) == way
