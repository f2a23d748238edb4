import math
from itertools import pairwise

import pytest

from support.graphs import graph
from trundle_host.errors import TrundleError
from trundle_host.files.readers import routes
from trundle_host.files.readers.nodes import MOST_NODES
from trundle_host.files.readers.routes import read_route
from trundle_host.model.route import Edge, Node
from trundle_host.settings import load_settings

NODES = [
    Node(-4.5, 0, "A"),
    Node(0, 0.25, "Café", radius_m=1.5, fallback="chord", stop=True),
    Node(1.125, 1234.5, "C", heading_deg=90, edge=Edge(0.5, 0.9, True)),
]
CSV = """id,x,y,radius_m,fallback,stop,heading_deg,speed_m_s,clearance_m,reverse
A,-4.5,0,,,,,,,
Café,0,0.25,1.5,chord,true,,,,
C,1.125,1234.5,,,false,90,0.5,0.9,true
"""
JSON = """{"nodes": [{"id": "A", "x": -4.5, "y": 0},
{"id": "Café", "x": 0, "y": 0.25, "radius_m": 1.5, "fallback": "chord", "stop": true},
{"id": "C", "x": 1.125, "y": 1234.5, "heading_deg": 90,
 "edge": {"speed_m_s": 0.5, "clearance_m": 0.9, "reverse": true}}]}
"""


@pytest.fixture
def read(tmp_path):
    def read(content, *ends, name="route.txt"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_route(path, *ends).nodes

    return read


@pytest.mark.parametrize("text", [CSV, JSON], ids=["csv", "json"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_encodings_and_line_ends(read, text, line_end, encoding):
    assert read(text.replace("\n", line_end).encode(encoding)) == NODES


AS_SAVED = {
    "decimal commas": CSV.replace(",", ";").replace(".", ","),
    "thousands": CSV.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "tabs": CSV.replace(",", "\t"),
    "spaces after commas": CSV.replace(",", ", "),
    "title": "sep=,\nRoute of x and y for shift 2,2024\n\n" + CSV,
    "empty rows": CSV.replace("\n", "\n,,,\n\n"),
    "quoted": "\n".join('"' + line.replace(",", '","') + '"' for line in CSV.splitlines()),
    "case": CSV.replace("id,x,y,radius_m", "Name,X (m),Y [m],Radius").replace("true", "TRUE"),
    "comments": CSV.replace("\nC,", "\n# B,7,7\nC,"),
    "header twice": CSV.replace("\nC,", "\n" + CSV.splitlines()[0] + "\nC,"),
    "row of units": CSV.replace("\nA,", "\ntext,m,m,m,,,deg,m/s,m\nA,"),
    "note over two lines": CSV.replace("reverse", "reverse,note").replace(
        ",,,,,,,", ',,,,,,,,"a\nb"'
    ),
    "other order": "\n".join(",".join(line.split(",")[::-1]) for line in CSV.splitlines()),
    "padded with zeros": CSV + "\0" * 100,
    "json strings": JSON.replace("-4.5", '"-4,5"').replace("true", '"Yes"').replace("90", '"90"'),
    "json case": JSON.replace("nodes", "Nodes").replace("radius_m", "radiusM").replace("ch", "CH"),
    "json by hand": JSON.replace("}]}", "}, // the end\n /* , */ ]}"),
    "json list": JSON.strip().removeprefix('{"nodes":').removesuffix("}"),
    "json nulls": JSON.replace('"y": 0}', '"y": 0, "radius_m": null, "edge": null}'),
}


@pytest.mark.parametrize("text", AS_SAVED.values(), ids=AS_SAVED)
def test_files_as_people_save_them(read, text):
    assert read(text) == NODES


@pytest.mark.parametrize(
    "text",
    [
        "1.5,2\n3,4.25",
        "1,5;2\n3;4,25",
        "1,5 2\n3 4,25",
        "Route\n1.5, 2\n3, 4.25",
        "y_mm,x_cm\n2000,150\n4250,300",
        "A,1.5,2\nB,3,4.25",
        "[[1.5, 2], [3, 4.25]]",
    ],
)
def test_bare_points(read, text):
    assert [(node.x, node.y) for node in read(text)] == [(1.5, 2), (3, 4.25)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("x,y\n", "no rows"),
        ("id,x,y\nid,x,y\n", "no rows"),
        ("x,y\n1,2\n3,n/a", "line 3: y: 'n/a' is not a number"),
        ("x,y\n1,2\n3", "line 3: y: is missing"),
        ("x,y\n1,5,2,5", "line 2: 4 values where 2"),
        ('x,y\n"1,234",2', "line 2: x: '1,234' is ambiguous"),
        ("#DIV/0!,0\n1,2", "line 1: x: '#DIV/0!'"),
        ("oops,0\n1,2", "line 1: x: 'oops'"),
        ("1,2,3\n4,5,6", "line 1: 3 columns and no header"),
        ("lat,lon\n51.1,4.2", "line 1: the header has no column x"),
        ("x,y,x\n1,2,3", "two columns"),
        ("x,y,radus_m\n1,2,3", "did you mean 'radius_m'"),
        ("id,x,y\nA,1,2\nB,3,4\nTotal,4,6", "line 4: a row of totals"),
        ('id,x,y\n"A,1,2\nB,3,4', "line 2: a quote is never closed"),
        (JSON.replace("radius_m", "radius"), r"nodes\[1\]: radius: .*did you mean 'radius_m'"),
        (JSON.replace("radius_m", "speed_m_s"), 'belongs inside "edge"'),
        (JSON.replace("1.5", "-1"), r"nodes\[1\]: radius_m: must be at least 0.001"),
        (JSON.replace("-4.5", "NaN"), "x: must be a finite number"),
        (JSON.replace("-4.5", "true"), "x: true is not a number"),
        (JSON.replace("-4.5", '1, "x": 2'), "'x' has two values"),
        (JSON.replace("nodes", "node"), "did you mean 'nodes'"),
        (JSON[:60], "line 2, column .*: not JSON"),
        ('{"nodes": []}', "must be a list of nodes"),
        (b"PK\x03\x04", "save it as CSV"),
        (bytes(range(256)) * 9, "binary"),
        pytest.param("[" * 200_000, "nested deeper", id="deep"),
        pytest.param("[" * 40 + "]" * 40, "nested deeper", id="nested"),
        pytest.param("[[" + "9" * 9000 + "]]", "digits", id="digits"),
        pytest.param("1," * 40_000, "line 1: longer than the limit", id="wide"),
        pytest.param("[" + "{}," * MOST_NODES + "{}]", "limit of 200000 nodes", id="many"),
    ],
)
def test_refusals_name_place_and_cause(read, text, message):
    with pytest.raises(TrundleError, match=f"route.txt: .*{message}"):
        read(text)


def test_a_huge_file_is_refused_unread(tmp_path):
    path = tmp_path / "huge.json"
    with path.open("wb") as file:
        file.truncate(routes.LIMIT_BYTES + 1)
    with pytest.raises(TrundleError, match="limit of 64 MB"):
        read_route(path)


def test_from_and_to_take_a_stretch_of_a_route(read):
    loop = "id,x,y\nA,0,0\nB,1,0\nC,1,1\nA,0,0"
    assert [node.id for node in read(loop, "b", "C")] == ["B", "C"]
    assert [node.id for node in read(loop, "A", "A")] == ["A", "B", "C", "A"]
    with pytest.raises(TrundleError, match="--to, after 'C': there is no node 'B'"):
        read(loop, "C", "B")


POINTS = {1: [0, 0], 2: [1, 0.1], 3: [2, 0.1], 4: [1, 5], "Dock 5": [3, 0]}
EDGES = [(1, 4, {}), (4, "Dock 5", {}), (1, 1, {}), (1.0, "2", {}), (2, 3, {}), (3, "Dock 5", {})]


def test_a_graph_gives_the_shortest_way_and_not_the_fewest_edges(read):
    assert [n.id for n in read(graph(POINTS, EDGES), "1", "dock 5")] == ["1", "2", "3", "Dock 5"]


def test_a_graph_keeps_nav2_speed_limits_and_our_keys(tmp_path):
    edges = [(1, 2, {"speed_limit": 25}), (2, 3, {"abs_speed_limit": 0.3, "clearance_m": 0.8})]
    path = tmp_path / "graph.geojson"
    path.write_text(graph(POINTS, edges))
    route = read_route(path, "1", "3", load_settings(None, ["limits.speed_m_s=2"]))
    assert [node.edge for node in route.nodes] == [Edge(), Edge(0.5), Edge(0.3, 0.8)]
    assert route.edges == [(0, 0, 1, 0.1), (1, 0.1, 2, 0.1)]


@pytest.mark.parametrize(
    ("edges", "ends", "message"),
    [
        (EDGES, (), "give --from and --to"),
        (EDGES, ("1", "Dok 5"), "--to: there is no node 'Dok 5'; did you mean 'Dock 5'"),
        (EDGES, ("3", "1"), "against a one-way edge"),
        ([], ("1", "2"), "no way leads from node '1' to '2'$"),
        ([(1, 9, {})], ("1", "2"), r"features\[0\]: endid: there is no node '9'"),
        ([(1, 2, {}), (1, 2, {"speed_m_s": 0.1})], ("1", "2"), "has other limits"),
    ],
)
def test_graph_refusals(read, edges, ends, message):
    with pytest.raises(TrundleError, match=message):
        read(graph(POINTS, edges), *ends)


def test_the_warehouse_graph(public_data):
    nodes = read_route(public_data / "nav2/warehouse_graph.geojson", "0", "91").nodes
    length_m = sum(math.hypot(b.x - a.x, b.y - a.y) for a, b in pairwise(nodes))
    assert length_m == pytest.approx(116.35)
