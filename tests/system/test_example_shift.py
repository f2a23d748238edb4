"""The example shift on Nav2's depot, judged by the true poses in its log."""

from pathlib import Path

import numpy as np
import pytest

from trundle_host.analysis.check import check_log
from trundle_host.analysis.check.footprint import gaps_m
from trundle_host.examples import shift
from trundle_host.files.readers.maps import read_map
from trundle_host.layouts import read_layout
from trundle_host.model.footprint import Footprint

pytestmark = pytest.mark.compiled_tick


def test_it_is_short():
    assert len(Path(shift.__file__).read_text("utf-8").splitlines()) < 80


def test_it_picks_goes_round_the_blocked_aisle_drops_and_docks(public_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    depot = public_data / "nav2"
    shift.work_a_shift(depot)

    poses = []
    review = check_log(Path("shift.mcap"), watch=lambda _, chunk, at: poses.append(at.truth))
    assert review.passed
    passed = {each.rule for each in review.results if each.status == "pass"}
    assert {"footprint", "edge_speed", "arrival", "docking"} <= passed
    assert [visit.node.id for visit in review.summary.visits()] == ["8", "27", "4"]
    assert [each.outcome for each in review.summary.dockings.all] == ["arrived", "arrived"]

    truth = np.concatenate(poses)
    places = truth[:, 0] + 1j * truth[:, 1]
    nodes = read_layout(depot / "depot_graph.geojson").nodes
    nearest_m = {name: abs(places - complex(at.x, at.y)).min() for name, at in nodes.items()}
    assert max(nearest_m["10"], nearest_m["32"]) < 0.3  # It set out eastwards, and went south.
    assert nearest_m["16"] > 2
    charging = truth[truth[:, 0].argmin()]
    assert np.hypot(*(charging[:2] - (8.3, 0.8))) < 0.005
    # `check` leaves out the way into the dock, so all is held against the masked map here.
    floor = read_map(depot / "depot.yaml", depot / "depot_keepout.yaml")
    assert gaps_m(truth[::20], Footprint(radius_m=0.2), floor).min() > 0
