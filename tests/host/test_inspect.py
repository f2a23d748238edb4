import pytest

from support.forgery import cut, good_run, write
from trundle import codes
from trundle.estimate import drift
from trundle_host.log import Entry

TUM = "10 0 0 0 0 0 0 1\n11 3 4 0 0 0 1 0\n"


@pytest.fixture
def log(tmp_path):
    return write(tmp_path / "run.mcap", good_run(), origin_m=(100.0, 0.0))


def test_the_summary_says_what_happened(cli, log):
    out = cli("inspect", log).out
    for words in ("dock → packing, 7 nodes: arrived", "pillar   chord", "short_leg", "Passed"):
        assert words in out


def test_the_summary_as_json(cli, log):
    summary = cli("inspect", log, "--json").json()
    (route,) = summary["routes"]
    assert [corner["kind"] for corner in route["corners"]] == ["arc", "chord", "arc", "arc", "stop"]
    assert route["corners"][0]["arc_start"] == pytest.approx([105.8, 0], abs=1e-3)
    assert summary["distance_m"] == pytest.approx(19.5, abs=0.1)
    assert summary["ticks"] == len(good_run())


def test_faults_and_timing_are_told_without_failing(cli, tmp_path):
    run = cut(good_run(), 0, 500)
    run.ticks["faults"][450:] = codes.FAULT_HOST_SILENT
    run.ticks["tick_us"] = 1000
    run.ticks["tick_us"][7] = 6000
    result = cli("inspect", write(tmp_path / "run.mcap", run))
    assert result.code == 0
    assert f"host_silent at {run.t_s[450]:.2f} s" in result.out
    assert "a tick takes 1010 µs, at worst 6000 µs" in result.out


def test_fixes_and_drift_are_told(cli, tmp_path):
    run = good_run()
    for tick, status in ((300, codes.FIX_ACCEPTED), (350, codes.FIX_OUTLIER)):
        run.commands.append(Entry.command(tick, codes.FIX, [0, 0, 0, 0, 0]))
        run.events.append(Entry.event(tick, codes.EVENT_FIX, [status, 0, 10 * tick, 4000, 0]))
    run.events.append(Entry.event(400, codes.EVENT_DRIFT, [34_000, 0, drift.PER_METRE]))
    out = cli("inspect", write(tmp_path / "run.mcap", run)).out
    assert "1 accepted, 1 outlier; largest correction 5.0 mm" in out
    assert "34.0 mm a metre, 0.00° a turn; warning drift_per_metre" in out


def test_damage_is_refused_or_salvaged(cli, log):
    data = bytearray(log.read_bytes())
    data[len(data) // 2] ^= 0xFF
    log.write_bytes(data)
    assert "damaged" in cli("inspect", log).refusal()
    assert "100 ticks are lost" in cli("inspect", log, "--salvage").out
    assert "damaged" in cli("inspect", log, "--at", 25).refusal()
    assert "exact" in cli("inspect", log, "--at", 25, "--salvage").out


def test_at_in_a_log(cli, log):
    run = good_run()
    exact, late = cli("inspect", log, "--at", run.t_s[400], "--at", 999, "--json").json()["poses"]
    assert (exact["status"], late["status"]) == ("exact", "too_new")
    assert exact["position_m"] == pytest.approx(
        [100 + run.ticks["x_um"][400] / 1e6, 0, 0], abs=1e-4
    )


def test_a_trajectory(cli, tmp_path):
    (path := tmp_path / "track.tum").write_text(TUM)
    assert cli("inspect", path, "--json").json()["distance_m"] == 5
    assert "interpolated  1.5000  2.0000" in cli("inspect", path, "--at", 10.5).out
    assert "gap" in cli("inspect", path, "--at", 10.5, "--max-gap", 0.5).out
    assert "needs a log" in cli("inspect", path, "--html", tmp_path / "out.html").refusal()
