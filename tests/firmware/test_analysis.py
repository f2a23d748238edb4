"""The array work, through the board's queries and the host's side of them."""

import math
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

from support.scripts import run_script
from trundle import poses
from trundle.link import query_codes
from trundle.poses import analysis, columns
from trundle.poses.ring import Ring
from trundle_host.client.history import BoardHistory
from trundle_host.errors import TrundleError
from trundle_host.settings import Settings

SCRIPT = Path(__file__).parent / "scripts" / "array_work.py"
WORK = runpy.run_path(str(SCRIPT))
CONFIG = Settings().config().values()
SPEED_M_S = 8000 * math.pi * 0.1 / 4096


class Link(WORK["Board"]):
    """Host time is 0 at the first tick."""

    origin_m = (0.0, 0.0)

    def __init__(self):
        super().__init__(CONFIG)
        self.requests, self.replies = [], []

    def host_s(self, stamp_us):
        return (stamp_us - WORK["START_US"]) % 2**30 / 1e6

    def query(self, words):
        self.requests.append(list(words))
        self.replies.append(super().query(words))
        return self.replies[-1]


def work(history):
    """Over the trail, the recent poses, and the join between them."""
    return (
        history.travel(36.004, 39.9),
        history.travel(0.5, 39.9),
        history.resample(1, 39.9, 0.137),
        history.fit_drift(),
    )


@pytest.mark.parametrize("precision", [np.float64, np.float32])
def test_under_numpy(monkeypatch, precision):
    monkeypatch.setattr(columns, "FLOAT", precision)
    history = BoardHistory(Link())
    recent, whole, resampled, fit = work(history)
    assert recent.length_m == pytest.approx(3.896 * SPEED_M_S, rel=1e-5)
    assert (recent.mean_speed_m_s, recent.top_speed_m_s) == pytest.approx([SPEED_M_S] * 2, rel=1e-3)
    assert whole.length_m == pytest.approx(39.4 * SPEED_M_S, rel=0.005)
    assert len(resampled) == 284
    for t_s, pose in resampled:
        found = history.at(t_s)
        assert math.dist(pose[:2], found.position_m[:2]) < 10e-6
        assert abs(math.remainder(pose.heading_rad - found.heading_rad, math.tau)) < 10e-6
    assert np.ptp([pose.x_m for _, pose in resampled]) > 1000, "the frame wraps on the way"
    assert fit.m_per_m == pytest.approx(0.01, rel=0.02)
    assert fit.rad_per_m == pytest.approx(0.005, rel=0.01)
    assert fit.rad_per_turn == pytest.approx(0.02 * math.tau, rel=0.01)


def test_real_ulab_answers_as_numpy_does():
    link = Link()
    work(BoardHistory(link))
    replies = run_script("wasm", SCRIPT, {"config": CONFIG, "requests": link.requests})
    for reply, expected in zip(replies, link.replies, strict=True):
        assert reply == pytest.approx(expected, abs=1)


def test_a_board_without_ulab_says_so(monkeypatch):
    requests = [[query_codes.FIT_DRIFT], [query_codes.MEASURE, 0, 1, 9, 1]]
    replies = run_script("unix", SCRIPT, {"config": CONFIG, "requests": requests})
    assert [reply[0] for reply in replies] == [query_codes.NO_ULAB] * 2

    monkeypatch.delattr(poses, "analysis")
    monkeypatch.setitem(sys.modules, "trundle.poses.analysis", None)
    with pytest.raises(TrundleError, match="no ulab"):
        BoardHistory(Link()).fit_drift()


def test_only_a_bad_request_is_called_malformed(monkeypatch):
    link = Link()
    not_utf8 = [query_codes.OPEN, 8, 0, 0xFF, *[0] * (query_codes.NAME_WORDS - 1)]
    for request in (not_utf8, [query_codes.RESAMPLE, 0, 1, 0, 1]):
        assert link.query(request)[0] == query_codes.MALFORMED

    monkeypatch.setattr(analysis, "fit_drift", lambda fixes: int("our own mistake"))
    with pytest.raises(ValueError, match="our own mistake"):
        link.query([query_codes.FIT_DRIFT])


def test_a_stretch_with_no_pose_in_part_of_it_is_refused():
    link = Link()
    history = BoardHistory(link)
    with pytest.raises(TrundleError, match="too_old"):
        history.travel(-1, 5)
    with pytest.raises(TrundleError, match="too_new"):
        history.resample(39, 41, 0.1)
    stamp_us = link.estimator.now_us + 1_000_000
    for ticks in (10, 600):  # the gap is among the recent poses, and then on the trail
        for _ in range(ticks):
            link.estimator.update(stamp_us := stamp_us + 10_000, 0, 0)
        with pytest.raises(TrundleError, match=r"39\.990 s: gap"):
            history.travel(39, 41.05)
        assert history.travel(39, 39.99).length_m == pytest.approx(0.99 * SPEED_M_S, rel=0.01)


@pytest.mark.parametrize(
    ("step_m", "turn_rad", "told"),
    [
        (0.3, 0, [True, True, False]),
        (0, 0.3, [False, False, True]),
        (0.3, 0.3, [True, False, False]),
    ],
)
def test_the_drift_fit_leaves_out_what_the_fixes_cannot_tell(step_m, turn_rad, told):
    fixes, place = Ring(16, 8), 0j
    assert analysis.fit_drift(fixes) == (None, None, None)
    for index in range(20):
        place += step_m * np.exp(1j * turn_rad * (index - 0.5))
        pose = [place.real, place.imag, math.remainder(turn_rad * index, math.tau)]
        slot = fixes.claim(index, 0)
        for word, value in enumerate(pose * 2):
            fixes.words[slot + 2 + word] = round(value * 1e6)
    assert [part is not None for part in analysis.fit_drift(fixes)] == told
