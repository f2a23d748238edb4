"""A route is never misread in silence: each guess is noted, and what is ignored is named."""

import json
import subprocess
import sys

import pytest

from trundle_host.errors import TrundleError
from trundle_host.model.route import Edge, Node


def test_a_clean_file_gets_no_remark(route):
    assert route("id,x,y,heading_deg\n# the dock\nA,0,0,\nBé,2.500,1,90").said == ""
    assert route('// by hand\n{"name": "x", "nodes": [[0, 0], [1, 2],]}').said == ""


@pytest.mark.parametrize("name", ["1.1.1", "10.0.0.1", '"1,5"', "1.234.567", "25.12.2024", "1e5"])
@pytest.mark.parametrize("form", ["id,x,y\n{0},{1},1.250", "x,y,note\n{1},1.250,{0}"])
def test_only_columns_of_numbers_tell_the_decimal_mark(route, name, form):
    text = form.format(name, "2.500") + "\n" + form.partition("\n")[2].format(name, "2.750")
    assert route(text).each("x", "y") == [(2.5, 1.25), (2.75, 1.25)]


def test_a_name_with_a_point_does_not_undo_decimal_commas(route):
    read = route("id;x;y\n1.1;2,500;1,250\n1.2;2,750;1,250")
    assert read.each("id", "x") == [("1.1", 2.5), ("1.2", 2.75)]
    assert "commas were taken for decimal marks" in read.said


def test_a_thousands_separator_is_noted(route):
    read = route("x;y\n0,5;1.250\n1,5;2")
    assert read.each("y") == [1250, 2]
    assert "line 2: y: '.' was taken for a thousands separator" in read.said


@pytest.mark.parametrize("name", ["#2", "#A-1", "%5", "//x"])
@pytest.mark.parametrize("place", [0, 1, 2])
@pytest.mark.parametrize("header", ["id,x,y\n", ""])
def test_a_name_may_begin_as_a_comment_does(route, name, place, header):
    names = ["Dock", "Pack"]
    names.insert(place, name)
    read = route(header + "".join(f"{each},{at},0\n" for at, each in enumerate(names)))
    assert read.each("id") == names
    assert "read as a row" in read.said


@pytest.mark.parametrize(
    "text", ["id,x,y\nA,0,0\n# B,5,0\nC,5,5", "x,y\n0,0\n#5,0\n5,5", "x y\n0 0\n% 5 0\n5 5"]
)
def test_a_row_that_is_commented_out_is_named(route, text):
    read = route(text)
    assert len(read.nodes) == 2
    assert "line 3: left out as a comment" in read.said


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("x,y,v\n0,0,1\n1,0,0.3", "ignored column 'v'"),
        ("x,y,z,yaw\n0,0,0,0\n1,0,0,1.57", "ignored columns 'z', 'yaw'"),
        ("x,y,pos_x\n0,0,5\n1,0,6", "ignored column 'pos_x'"),
        (",x,y\n0,0,0\n1,1,0", "ignored column 'number 1'"),
        ("%time,field.x,field.y\n17,0,0\n18,1,0", "ignored column 'time'"),
        ("0,0\n1,0", "they were taken for x,y"),
        ("Shift 2\nx,y\n0,0\n1,0", "line 1: left out as a title"),
        ("x,y,heading\n0,0,\n1,0,1.57", "taken to be in degrees"),
    ],
)
def test_what_is_ignored_or_guessed_is_named(route, text, note):
    read = route(text)
    assert read.each("x", "y") == [(0, 0), (1, 0)]
    assert note in read.said


def test_a_dense_path_that_ends_in_mid_number_gets_a_warning(route):
    text = "x,y\n" + "".join(f"{step / 20:.3f},{10 + step / 20:.3f}\n" for step in range(40))
    assert route(text).said == route(text[:-1]).said == ""
    assert "line 41: may be cut off" in route(text[:-6]).said


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("x (meters),y [Metres],Heading (radians),max_speed", "1.5,2,1.5707963268,0.3"),
        ("x (millimetres),y_centimeters,heading (°),speed (mm/s)", "1500,200,90,300"),
        ("x,y,heading,speed\nmillimeters,metre,rad,meters per second", "1500,2,1.5707963268,0.3"),
        ("%field.pose.position.x,field.pose.position.y,heading_deg,speed", "1.5,2,90,0.3"),
    ],
)
def test_units_and_names_as_people_spell_them(route, header, row):
    read = route(f"{header}\n{row}")
    (node,) = read.nodes
    assert (node.x, node.y, node.heading_deg) == pytest.approx((1.5, 2, 90))
    assert (node.edge.speed_m_s, read.said) == (pytest.approx(0.3), "")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x (feet),y\n1,2", "no column x"),
        ("x,y,speed (km/h)\n1,2,3", "unknown column 'speed .km/h.'"),
        ("x_mm,y\nm,m\n1,2", "line 2: x: 'm' is not a number"),
        ("%time,field.a,field.b\n1,2,3", "line 1: the header has no column x .it has 'time'"),
    ],
)
def test_a_unit_or_header_that_is_not_known_is_refused(route, text, message):
    with pytest.raises(TrundleError, match=message):
        route(text)


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1252", ["Quai à", "Muelle ñ"]),
        ("cp1252", ["Tür", "Straße"]),
        ("cp932", ["倉庫", "充電"]),
        ("gb18030", ["仓库", "充电站"]),
        ("cp949", ["창고", "충전"]),
    ],
)
def test_a_code_page_is_found_and_named(route, encoding, names):
    read = route("id,x,y\n{},0,0\n{},1,0\n".format(*names).encode(encoding))
    assert read.each("id") == names
    assert f"read as {encoding}" in read.said


def test_another_code_page_keeps_its_places_and_the_guess_is_noted(route):
    read = route("id,x,y\nСклад,0,0\nДок,1,2\n".encode("cp1251"))
    assert (read.each("x"), read.each("y")) == ([0, 1], [0, 2])
    assert "if a name looks wrong, save the file as UTF-8" in read.said


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_encoding_is_found_however_late_and_long_its_names(route, encoding):
    rows = ["x,y,id", *["# " + "-" * 60_000] * 20, *["# " + "dépôt " * 5001] * 40, "0,0,Entrée"]
    assert route("\n".join(rows).encode(encoding)).each("id") == ["Entrée"]


KEYS = {"tolerance_m": 0.01, "wait_s": 2.5, "hold": True, "turn_on_spot": False, "radius_m": 0}
KEYS |= {"free_radius_m": 0.7}


@pytest.mark.parametrize(
    "text",
    [
        json.dumps([{"x": 1, "y": 2, **KEYS, "edge": {"turn_on_spot": False}}]),
        f"x,y,{','.join(KEYS)},edge_turn_on_spot\n1,2,{','.join(map(str, KEYS.values()))},no",
        "x,y,Tolerance (mm),Wait (ms),Hold,Turn on spot,Radius,Free radius,Edge turn on spot\n"
        "1,2,10,2500,yes,no,0,0.7,FALSE",
    ],
)
def test_the_keys_of_a_mission(route, text):
    assert route(text).nodes == [Node(1, 2, "0", edge=Edge(turn_on_spot=False), **KEYS)]


def test_via_must_lie_on_a_plain_route_in_its_order(route):
    text = "id,x,y\nA,0,0\nB,1,0\nC,1,1\nD,0,1"
    assert len(route(text, via=["b", "C"]).nodes) == 4
    with pytest.raises(TrundleError, match=r"--via.*there is no node 'B'"):
        route(text, via=["C", "B"])


MEASURED = r"""
import re, sys, time
from trundle_host.cli import main
code = main(sys.argv[1:])
print(code, time.process_time(), re.search(r"VmHWM:\s*(\d+)", open("/proc/self/status").read())[1])
"""
REPLAY = ("replay", "-o", "out.mcap", "--on", "cpython")


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
@pytest.mark.parametrize(
    ("start", "piece", "megabytes", "verb", "message"),
    [
        (b"[", b"[],", 63, ("plan",), "limit of 3000000 values"),
        (b"", b"1,", 400, REPLAY, "longer than the limit"),
        *(
            pytest.param(*case, marks=pytest.mark.soak)
            for case in [
                (b'{"features":[', b"{},", 63, ("plan",), "limit of 3000000 values"),
                (b"", b"[", 63, ("plan", "--json"), "limit"),
                (b"[", b"[],", 4, ("plan",), "not JSON"),
                (b"[", b"{},", 4, ("plan",), "not JSON"),
                (b'{"', b"a", 63, ("plan",), "not JSON"),
                (b"", b"1,", 63, ("plan",), "longer than the limit"),
                (b"", b"1,", 400, ("plan",), "larger than the limit"),
                (b"", b"1 ", 400, ("inspect",), "longer than the limit"),
                (b't,left,right\n"', b"a\n", 400, REPLAY, "longer than the limit"),
                (b"", b"\0", 400, REPLAY, ""),
            ]
        ),
    ],
)
def test_a_huge_file_of_rubbish_is_refused_in_little_memory(
    tmp_path, start, piece, megabytes, verb, message
):
    path = tmp_path / "huge.txt"
    with path.open("wb") as file:
        file.write(start)
        file.writelines([piece * (10**6 // len(piece))] * megabytes)
    command = [sys.executable, "-c", MEASURED, *verb, path]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=120)
    path.unlink()
    print(done.stdout)
    code, _, peak_kb = done.stdout.split()
    assert (code, message in done.stderr) == ("2", True), done.stderr
    assert int(peak_kb) < 200_000
