"""Logs and exports, read by Foxglove's own libraries and judged by its own schemas."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import numpy as np
import pytest

from support import eventful
from support.forgery import cut, good_run, write
from trundle_host.log import container
from trundle_host.model.reckoning import compose, heading_of, wrapped

PACKAGES = Path(sys.prefix, "viewers/node_modules")
STARTED_S = 1_800_000_000.25

pytestmark = pytest.mark.skipif(
    not (os.environ.get("CI") or (shutil.which("node") and PACKAGES.is_dir())),
    reason="needs Node.js and Foxglove's readers: make viewers",
)


def viewed(path, *options):
    script = Path(eventful.__file__).with_name("viewer.cjs")
    environment = os.environ | {"NODE_PATH": str(PACKAGES)}
    return json.loads(subprocess.check_output(["node", script, path, *options], env=environment))


def validate(topic, schema):
    validator = jsonschema.Draft7Validator(schema)
    for message in topic["messages"][:20] + topic["messages"][-20:]:
        validator.validate(message)


def test_a_raw_log_opens_by_its_index_and_every_channel_has_a_schema(tmp_path):
    run = cut(good_run(), 0, 450)
    topics = viewed(write(tmp_path / "run.mcap", run))
    pieces = topics.pop("/trundle/ticks")["messages"]
    rows = [tick for piece in pieces for tick in piece["ticks"]]
    assert rows == [
        dict(zip(run.ticks.dtype.names, row, strict=True)) for row in run.ticks.tolist()
    ]
    assert [t_s for piece in pieces for t_s in piece["t_s"]] == run.t_s.tolist()
    assert len(topics["/trundle/events"]["messages"]) == len(run.events)
    assert len(topics) == 5
    for topic in topics.values():
        validate(topic, topic["schema"])


def test_a_log_that_was_cut_off_opens_as_a_stream(tmp_path):
    path = write(tmp_path / "run.mcap", cut(good_run(), 0, 450))
    with path.open("rb") as file:
        offsets = [batch.offset for batch in container.batches(file)]
    path.write_bytes(path.read_bytes()[: offsets[4] + 50])
    pieces = viewed(path, "--stream")["/trundle/ticks"]["messages"]
    assert [piece["first_tick"] for piece in pieces] == [0, 100, 200]


def planar(position, rotation):
    return [position["x"], position["y"], heading_of([rotation[axis] for axis in "xyzw"])]


def seconds(message):
    return message["timestamp"]["sec"] + message["timestamp"]["nsec"] / 1e9


def test_the_export_has_odometry_fixes_faults_measured_speeds_and_path_error(tmp_path, cli):
    run = eventful.eventful(tmp_path / "run.mcap", started_unix_s=STARTED_S)
    assert cli("export", tmp_path / "run.mcap", tmp_path / "out.mcap").code == 0
    topics = viewed(tmp_path / "out.mcap")
    for topic in topics.values():
        validate(topic, topic["official"])
        assert set(topic["schema"]["properties"]) == set(topic["official"]["properties"])
    got = {name: topic["messages"] for name, topic in topics.items()}

    assert [m["x"] for m in got["/measured_speed"]] == list(run.ticks["measured_mm_s"] / 1e3)
    assert [m["z"] for m in got["/measured_turn_rate"]] == list(run.ticks["measured_mrad_s"] / 1e3)
    assert [m["y"] for m in got["/path_error"]] == list(run.ticks["path_error_um"] / 1e6)
    assert run.ticks["path_error_um"].any()

    poses, odometry = (
        np.array([planar(*m["pose"].values()) for m in got[t]]) for t in ("/pose", "/odom")
    )
    links = {
        frames: np.array(
            [
                planar(m["translation"], m["rotation"])
                for m in got["/tf"]
                if (m["parent_frame_id"], m["child_frame_id"]) == frames
            ]
        )
        for frames in (("map", "odom"), ("odom", "base_link"))
    }
    off = compose(links["map", "odom"], links["odom", "base_link"]) - poses
    assert max(np.abs(off[:, :2]).max(), np.abs(wrapped(off[:, 2])).max()) < 1e-5
    assert np.array_equal(links["odom", "base_link"], odometry)
    assert np.abs(poses - odometry)[-1, 0] > 0.005, "the fix moves the pose and not the odometry"

    (fix,), (refused,) = got["/fix"], got["/fix_refused"]
    row = round((seconds(fix) - STARTED_S) * 100)
    assert fix["pose"]["position"]["x"] == pytest.approx(poses[row, 0] + 0.015, abs=1e-5)
    assert fix["pose"]["position"]["y"] == pytest.approx(poses[row, 1], abs=1e-5)
    assert refused["pose"]["position"]["x"] > eventful.START.x_m + 4.9

    (fault,) = (message for message in got["/faults"] if message["level"] == 4)
    assert fault["message"].startswith("emergency_stop: the emergency input opened")
    since_s = run.t_s[run.ticks["faults"].argmax()]
    assert seconds(fault) == pytest.approx(STARTED_S + since_s, abs=1e-5)
