"""What the smoother decides, on shapes that can be checked by hand."""

import math

import pytest

from support import judge
from support.rig import Rig
from trundle import codes
from trundle_host.model.route import Edge, Node

pytestmark = pytest.mark.compiled_tick

REFERENCE = [(-4, 0), (0, 0), (0, 4)]
SHORT_LEG = [(-4, 0), (0, 0), (0, 1)]
R2 = "corner.radius_m=2"


def plan(points, *settings, start=None):
    return Rig.driving(points, *settings, start=start, mode=codes.MODE_PREVIEW).finish()


def metres(event, *names):
    return pytest.approx([getattr(event, name + "_um") / 1e6 for name in names], abs=2e-4)


def ends(corner):
    return metres(corner, "start_x", "start_y", "end_x", "end_y")


def spins_deg(rig):
    spins = [each for each in rig.segments.values() if each.kind == codes.SEGMENT_SPIN]
    return [round(math.degrees(spin.turn_urad / 1e6), 2) for spin in spins]


def radii(rig):
    return pytest.approx([corner.radius_um / 1e6 for corner in rig.events["corner"]], abs=2e-4)


def test_the_reference_corner():
    rig = plan(REFERENCE, R2)
    [corner] = rig.events["corner"]
    assert rig.decisions == [("arc", "fits")]
    assert ends(corner) == [-2, 0, 0, 2]
    assert metres(corner, "tangent", "room", "lead", "centre_x", "centre_y") == [2, 2, 2, -2, 2]
    assert metres(corner, "deviation") == [2 - math.sqrt(2)]
    assert rig.length_m == pytest.approx(4 + math.pi, abs=1e-4)


@pytest.mark.parametrize(
    ("points", "start", "reason", "chord", "radius"),
    [
        (SHORT_LEG, None, "short_leg", [-2, 0, 0, 0.9], 1),
        (REFERENCE, (-1.25, 0, 0), "late", [-1.25, 0, 0, 2], 1.25),
    ],
)
def test_each_fallback(points, start, reason, chord, radius):
    cut = plan(points, R2, "corner.fallback=chord", start=start)
    assert cut.decisions == [("chord", reason)]
    assert ends(cut.events["corner"][0]) == chord
    stop = plan(points, R2, "corner.fallback=stop", start=start)
    assert (stop.decisions, spins_deg(stop)) == ([("stop", reason)], [90])
    auto = plan(points, R2, start=start)
    assert (auto.decisions, radii(auto)) == ([("arc", reason)], [radius])


@pytest.mark.parametrize("fallback", ["auto", "chord", "stop"])
def test_a_start_at_the_apex_is_late(fallback):
    rig = plan(REFERENCE, R2, f"corner.fallback={fallback}", start=(0, 0, 0))
    assert (rig.decisions, spins_deg(rig)) == ([("stop", "late")], [90])
    assert metres(rig.events["corner"][0], "tangent", "room") == [2, -2]


@pytest.mark.parametrize(("leg", "kind"), [(0.49991, "arc"), (0.4998, "stop")])
def test_an_arc_fits_to_within_a_tenth_of_a_millimetre(leg, kind):
    assert plan([(-2, 0), (0, 0), (0, leg)], "corner.fallback=stop").decisions[0][0] == kind


def test_a_repeated_node_shares_one_arc_and_both_are_reported():
    rig = Rig.driving([(0, 0), (1, 0), (1, 0), (1, 1)], "corner.radius_m=0.3").finish()
    [corner] = rig.events["corner"]
    assert ends(corner) == [0.7, 0, 1, 0.3]
    assert rig.length_m == pytest.approx(1.8712, abs=1e-4)
    assert [(each.first, each.last) for each in rig.events["passed"]] == [(0, 0), (1, 2), (3, 3)]


@pytest.mark.parametrize("points", [[(0, 0), (2, 0), (4, 0.002)], [(0, 0), (1, 1), (3, 3)]])
def test_collinear_nodes_do_not_slow_the_robot(points):
    rig = Rig.driving(points).finish()
    assert rig.decisions == [("straight", "fits")]
    assert rig.rows[rig.events["passed"][1].tick][1] > 0.99
    assert max(abs(row[2]) for row in rig.rows) < 0.02


@pytest.mark.parametrize("course", [0, 1, 2.5, math.pi, -math.pi / 2, -0.3])
def test_a_reversal_stops_at_the_node_and_turns_left(course):
    far = (math.cos(course), math.sin(course))
    rig = Rig.driving([(0, 0), far, (0, 0)]).finish()
    assert (rig.decisions, spins_deg(rig)) == ([("stop", "reversal")], [180])
    assert rig.length_m == pytest.approx(2, abs=1e-4)
    assert abs(judge.track(rig) - complex(*far)).min() < 0.001


def test_two_corners_share_an_edge_in_proportion():
    rig = plan([(0, 0), (2, 0), (2, 0.6), (4, 0.6)])
    assert (rig.decisions, radii(rig)) == ([("arc", "overlap")] * 2, [0.3, 0.3])
    uneven = plan([(0, 0), Node(2, 0, radius_m=1), (2, 0.6), (4, 0.6)])
    assert radii(uneven) == [0.4, 0.2]


@pytest.mark.parametrize("fallback", ["stop", "chord"])
def test_the_earlier_corner_keeps_its_arc_unless_both_may_shrink(fallback):
    rig = plan([(0, 0), (2, 0), (2, 0.8), (4, 0.8)], f"corner.fallback={fallback}")
    assert rig.decisions == [("arc", "fits"), (fallback, "overlap")]


@pytest.mark.parametrize("middle", [[], [(2, 0.31)], [(2, 0.3), (2, 0.32)]])
def test_an_s_bend_is_eased_whatever_nodes_lie_between_its_arcs(middle):
    rig = Rig.driving([(0, 0), (2, 0), *middle, (2, 0.62), (4, 0.62)], "corner.radius_m=0.3")
    assert judge.path_error_m(rig.finish()) < 0.01


def test_a_lone_corner_uses_the_whole_edge():
    assert ends(plan([(0, 0), (0.6, 0), (0.6, 3)]).events["corner"][0]) == [0.1, 0, 0.6, 0.5]
    before_a_stop = plan([(0, 0), (2, 0), Node(2, 0.5, stop=True), (4, 0.5)])
    assert before_a_stop.decisions == [("arc", "fits"), ("stop", "asked")]


def test_an_edge_with_room_for_one_smallest_arc_gets_one():
    rig = plan([(0, 0), (2, 0), (2, 0.2), (4, 0.2)])
    assert [kind for kind, _ in rig.decisions] == ["arc", "stop"]


def test_auto_cuts_a_chord_only_where_a_clearance_is_known():
    points = [(-2, 0), (0, 0), (0, 0.14)]
    assert plan(points).decisions == [("stop", "short_leg")]
    assert plan(points, "corner.clearance_m=0.6").decisions == [("chord", "short_leg")]
    assert plan(points, "corner.clearance_m=0.25").decisions == [("stop", "clearance")]


def test_clearance_shrinks_an_arc_and_stops_a_chord():
    narrow = [(-4, 0), Node(0, 0, edge=Edge(clearance_m=0.425)), (0, 4)]
    rig = plan(narrow, R2)
    assert rig.decisions == [("arc", "clearance")]
    assert 199_900 < rig.events["corner"][0].deviation_um <= 200_000
    stopped = plan(SHORT_LEG, R2, "corner.fallback=chord", "corner.clearance_m=0.7")
    assert stopped.decisions == [("stop", "clearance")]
    assert stopped.events["corner"][0].no_chord == codes.NO_CHORD_CLEARANCE


def test_an_edge_narrower_than_the_robot_is_refused():
    rig = Rig.driving([(0, 0), Node(2, 0, edge=Edge(clearance_m=0.22))]).wait(0.1)
    assert [each.why for each in rig.events["refused"]] == [codes.REFUSED_TOO_NARROW]


@pytest.mark.parametrize(
    ("goal", "why"), [((-0.5, 0.3), codes.NO_CHORD_KINK), ((0, 0.026), codes.NO_CHORD_BLEND)]
)
def test_a_chord_that_cannot_be_driven_is_a_stop_that_says_so(goal, why):
    rig = plan([(-4, 0), (0, 0), goal], "corner.fallback=chord")
    assert (rig.decisions, rig.events["corner"][0].no_chord) == ([("stop", "short_leg")], why)


def test_a_chord_is_driven_without_a_stop_and_inside_its_deviation():
    rig = Rig.driving(SHORT_LEG, R2, "corner.fallback=chord").finish()
    near_corner = [row[1] for row in rig.rows if row[3] > -2.5 and row[4] < 0.95]
    assert min(near_corner) > 0.15
    deviation = rig.events["corner"][0].deviation_um / 1e6
    assert deviation == pytest.approx(2 * 0.9 / 2.9, abs=1e-4)
    assert 0.8 * deviation < judge.from_graph_m(rig).max() < deviation + 0.01


def test_the_corner_after_a_chord_starts_no_sooner_than_the_ideal_chord_ends():
    points = [(-0.2, 0), Node(0, 0, radius_m=1, fallback="chord"), (0, 1), (-0.4, 3)]
    chord, arc = plan(points, R2).events["corner"]
    assert (chord.kind, arc.kind) == (codes.CORNER_CHORD, codes.CORNER_ARC)
    assert chord.end_y_um <= arc.start_y_um + 100


def test_a_repeat_with_a_heading_then_a_reverse_edge():
    points = [(0, 0), (1, 0), Node(1, 0, heading_deg=90), Node(1, -1, edge=Edge(reverse=True))]
    rig = Rig.driving(points).finish()
    assert spins_deg(rig) == [90]
    assert rig.robot.pose == pytest.approx((1, -1, math.pi / 2), abs=0.003)
    assert min(row[1] for row in rig.rows) < -0.5


def test_reverse_edges_are_rounded_too():
    back = Edge(reverse=True)
    rig = Rig.driving([(0, 0), Node(-2, 0, edge=back), Node(-2, 2, edge=back)]).finish()
    assert rig.decisions == [("arc", "fits")]
    assert max(row[1] for row in rig.rows) == 0
    assert judge.path_error_m(rig) < 0.01


def test_a_corner_keeps_to_the_slower_of_its_edges():
    rig = Rig.driving([(0, 0), (3, 0), Node(3, 3, edge=Edge(speed_m_s=0.2))]).finish()
    assert max(row[1] for row in rig.rows if row[3] > 2.5) == pytest.approx(0.2, abs=0.001)
    assert max(row[1] for row in rig.rows) == 1


@pytest.mark.parametrize(
    "start", [(0, 0, 3), (1, 0.004, 0), (1, 0.02, 0), (1, -2, 1), (-3, 1, 0), (9, 1, 0), (4, 0, 0)]
)
def test_any_start_joins_the_first_edge_and_never_goes_back_along_it(start):
    rig = Rig.driving([(0, 0), (4, 0), (4, 2)], "safety.max_approach_m=6", start=start).finish()
    assert judge.path_error_m(rig) < 0.01
    assert judge.goal_error(rig)[0] < 0.003
    assert judge.track(rig).real.min() > min(start[0], 4) - 0.005
    assert [each.last for each in rig.events["passed"]][-1] == 2


def test_a_route_of_one_node_goes_there():
    rig = Rig.driving([Node(1, 1, heading_deg=-90)], start=(0, 0, 0)).finish()
    assert rig.robot.pose == pytest.approx((1, 1, -math.pi / 2), abs=0.003)
