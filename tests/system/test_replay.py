"""From a route file to a log and back, on every runtime."""

import json
from dataclasses import replace

import pytest

from support.links import whole
from support.scripts import require
from trundle_host.cli import main
from trundle_host.log import LogWriter, open_log

RUNTIMES = ("cpython", "unix", "wasm")
ROUTE = [
    {"id": "A", "x": 0, "y": 0},
    {"id": "arc", "x": 1, "y": 0},
    {"id": "chord", "x": 1, "y": 1, "radius_m": 0.8, "fallback": "chord"},
    {"id": "stop", "x": 1.6, "y": 1, "stop": True},
    {"id": "B", "x": 1.6, "y": 1.3},
]
SETTINGS = ("--set", "corner.radius_m=0.4", "--set", "loop.queue_nodes=4")


@pytest.fixture(scope="module")
def route(tmp_path_factory):
    path = tmp_path_factory.mktemp("replay") / "route.json"
    path.write_text(json.dumps({"nodes": ROUTE}))
    return path


@pytest.fixture(scope="module")
def log(route):
    path = route.with_name("run.mcap")
    assert main(["sim", str(route), "-o", str(path), "--on", "cpython", *SETTINGS]) == 0
    return path


def forge(log, path, change, **meta):
    run, source = whole(log), open_log(log)
    change(run)
    with LogWriter(path, source.config, replace(source.meta, **meta)) as writer:
        writer.write(run)
    return path


@pytest.mark.parametrize("on", RUNTIMES[1:])
def test_micropython_drives_the_same_run_with_its_heap_locked(cli, route, log, tmp_path, on):
    require(on)
    result = cli("sim", route, "-o", tmp_path / "run.mcap", "--on", on, *SETTINGS)
    assert (result.code, f"MicroPython ({on})" in result.out) == (0, True)
    here, there = whole(log), whole(tmp_path / "run.mcap")
    assert there.ticks.tobytes() == here.ticks.tobytes()
    assert (there.commands, there.events) == (here.commands, here.events)
    assert [e.words["kind"] for e in there.events if e.name == "corner"] == [1, 2, 3]


@pytest.mark.parametrize("on", ["cpython", "unix", pytest.param("wasm", marks=pytest.mark.soak)])
def test_a_log_replays_identically(cli, log, on):
    require(on)
    result = cli("replay", log, "--on", on)
    assert result.code == 0
    assert result.out.startswith("Identical on ")
    assert on in result.out.lower()
    assert f"{len(whole(log)):,} ticks" in result.out


def test_one_changed_output_is_found(cli, log, tmp_path):
    def change(run):
        run.ticks["left_counts_s"][321] += 1

    result = cli("replay", forge(log, tmp_path / "forged.mcap", change), "--on", "cpython")
    assert result.code == 1
    assert "first at tick 321 (3.21 s), in left_counts_s" in result.out


@pytest.mark.parametrize(
    ("change", "field"),
    [
        (lambda run: run.events[-1].words.update(error_um=-1), "arrived.error_um"),
        (lambda run: run.events.pop(), "events"),
    ],
)
def test_a_changed_event_is_found(cli, log, tmp_path, change, field):
    path = forge(log, tmp_path / "forged.mcap", change)
    (difference,) = cli("replay", path, "--on", "cpython", "--json").json()["differences"]
    assert (difference["field"], difference["tick"]) == (field, whole(log).events[-1].tick)


def test_tick_durations_are_never_compared(cli, log, tmp_path):
    path = forge(log, tmp_path / "forged.mcap", lambda run: run.ticks["tick_us"].fill(1234))
    assert cli("replay", path, "--on", "cpython").code == 0


def test_set_changes_one_key_of_the_logged_robot_and_runs_to_the_end(cli, log, tmp_path):
    # 0.5 is the default: what it is compared with must be the log's own 0.4.
    changed = ("--set", "corner.radius_m=0.5", "--on", "cpython")
    result = cli("replay", log, *changed, "-o", tmp_path / "new.mcap", "--json")
    verdict = result.json()
    assert (result.code, verdict["changed"], verdict["ticks"]) == (
        1,
        ["radius_um"],
        len(whole(log)),
    )
    radius = next(d for d in verdict["differences"] if d["field"] == "corner.radius_um")
    assert (radius["recorded"], radius["replayed"], radius["largest"]) == (
        400_000,
        500_000,
        100_000,
    )
    assert "other settings: radius_um" in cli("replay", log, *changed).out
    assert cli("replay", tmp_path / "new.mcap", "--on", "cpython").code == 0
    assert cli("replay", log, "--set", "corner.radius_m=0.4", "--on", "cpython").code == 0


def test_another_revision_is_named(cli, log, tmp_path):
    path = forge(log, tmp_path / "old.mcap", lambda run: None, core_revision=0)
    assert "Recorded with core revision 0" in cli("replay", path, "--on", "cpython").out


def test_a_log_that_would_crash_the_core_gets_one_line(cli, log, tmp_path):
    path = forge(log, tmp_path / "odd.mcap", lambda run: run.commands[0].words.update(period_us=0))
    assert "replay of tick 0 was refused" in cli("replay", path, "--on", "cpython").refusal()


def test_a_fault_gives_status_1_and_a_log_that_replays(cli, route, tmp_path):
    arguments = ("-o", tmp_path / "run.mcap", "--on", "cpython")
    result = cli("sim", route, *arguments, "--set", "safety.max_path_error_m=0.001")
    assert (result.code, "fault (path_error)" in result.out) == (1, True)
    assert cli("replay", tmp_path / "run.mcap", "--on", "cpython").code == 0


def test_mistakes_get_one_line_and_cost_no_file(cli, route, log, monkeypatch):
    before = log.read_bytes()
    narrow = ("--set", "corner.clearance_m=0.1")
    assert "route.json: edge A → arc: too narrow" in cli("sim", route, "-o", log, *narrow).refusal()
    assert "unix" in cli("sim", route, "-o", log, "--on", "unx").refusal()
    assert "also an input" in cli("replay", log, "-o", log).refusal()
    assert "are for a CSV" in cli("replay", log, "--deltas").refusal()
    assert "no such file" in cli("replay", log.with_name("absent.mcap")).refusal()
    monkeypatch.setenv("TRUNDLE_MICROPYTHON", "absent")
    assert "no `micropython`" in cli("sim", route, "-o", log, "--on", "unix").refusal()
    assert log.read_bytes() == before
    assert "on CPython" in cli("replay", log).out


@pytest.mark.parametrize(
    ("drive_on", "replay_on"),
    [("native", ["native"]), pytest.param("unix", RUNTIMES, marks=pytest.mark.soak)],
)
def test_the_warehouse_route_arrives_passes_and_replays(
    cli, public_data, tmp_path, drive_on, replay_on
):
    graph, path = public_data / "nav2" / "warehouse_graph.geojson", tmp_path / "run.mcap"
    assert cli("sim", graph, "--from", 0, "--to", 91, "--on", drive_on, "-o", path).code == 0
    assert cli("check", path).code == 0
    for on in replay_on:
        assert cli("replay", path, "--on", on).code == 0
