"""Feeds damaged files to the readers. It runs in tests/ as a process, to cap its memory:

python -m support.file_fuzzer FOLDER text:FIRST_SEED:COUNT
"""

import json
import logging
import math
import random
import re
import resource
import signal
import sys
import traceback
import warnings
from pathlib import Path

import numpy as np

from trundle_host.errors import TrundleError
from trundle_host.files.readers.encoders import read_encoder_csv
from trundle_host.files.readers.routes import read_route
from trundle_host.files.readers.tum import read_tum
from trundle_host.settings import Settings, load_settings

MEMORY_BYTES = 2 << 30
CPU_S_EACH = 5

POINTS = [
    {"properties": {"id": index}, "geometry": {"type": "Point", "coordinates": [index, 0.5]}}
    for index in range(3)
]
LINES = [
    {"properties": {"startid": a, "endid": a + 1, "metadata": {"speed_limit": 50}}} for a in (0, 1)
]
COSTLY = [
    {
        "properties": {
            "startid": 0,
            "endid": 2,
            "cost": 9,
            "overridable": False,
            "operations": ["a"],
        }
    },
    {"properties": {"startid": 0, "endid": 1, "metadata": '{"speed_limit": 0.5, "edge": {}}'}},
    {"properties": {"startid": 1, "endid": 2, "operations": {"door": {"type": "open"}}}},
]
TOKENS = [
    *"\"'{}[],;:=#\t\n\r\0 .-eé\\٣²",
    *(
        "",
        "null",
        "true",
        "NaN",
        "inf",
        "1e999",
        "1e308",
        "-1e308",
        "1e-320",
        "0",
        "-1",
        "[]",
        "{}",
    ),
    *('"\\ud800"', '""', "1,234", "1.234,5", "2024-01-01", "0001-01-01T00:00+23:00", "//", "/*"),
    *("9" * 19, "9" * 400, "9" * 5000, "0x" + "f" * 5000, "[" * 3000, '"' * 3001, " " * 30_000),
    *("&a ", "*a", "<<: ", "!!binary ", "!!python/name:a ", "? ", "---\n", "- " * 3000, ".inf"),
    *("1 " * 9000, '\\"' * 9000, "a." * 3000, ",\n" * 3000),
]


def route(path, *ends, **options):
    nodes = read_route(path, *ends, **options).nodes
    assert nodes and all(math.isfinite(node.x + node.y) for node in nodes)


def encoders(path, **options):
    run = read_encoder_csv(path, Settings().robot, **options)
    assert (np.diff(run.t_us) > 0).all() and len(run.left) == len(run.right) == len(run.t_us)
    assert run.truth is None or not np.isinf(run.truth).any()


def trajectory(path):
    track = read_tum(path)
    assert (np.diff(track.t_s) > 0).all() and np.isfinite(track.position_m).all()
    assert np.allclose(np.linalg.norm(track.quaternion_xyzw, axis=1), 1)


def settings(path):
    assert all(abs(value) < 1 << 30 for value in load_settings(path).config().values())


SAMPLES = [
    (route, '{"nodes": [{"id": "A", "x": 0, "y": 1.5}, {"x": 2, "y": 3, "edge": {"reverse": 1}}]}'),
    (route, "id,x,y,radius_m,stop\nm,m,m,m,\nA,0,1.5,,no\nB,2,3,0.5,yes\n"),
    (route, "0;1,5\n2;3\n"),
    (lambda path: route(path, "0", "2"), json.dumps({"features": POINTS + LINES})),
    (encoders, "t,left,right,gt_x,gt_y,gt_yaw\n0,65500,5,0,0,0\n0.1,4,9,1,1,1\n0.2,44,12,,,\n"),
    (lambda path: encoders(path, columns="t,-,left,right", deltas=True), "0 a 0 0\n50 b 3 4\n"),
    (trajectory, "# t x y z qx qy qz qw\n1.5 1 2 3 0 0 0 1\n2.5 1 2 3 0 0 0.6 0.8\n"),
    (trajectory, "1.5 1 2 3 0 0 0 1\n2.5 1 2 3 0 0 0.6 0.8\n"),
    (settings, '[robot]\ntrack_m = 0.3\ncounter_modulus = 9000\n[motor]\ndriver = "trundle"\n'),
    (route, "%field.x,y (mm),wait (ms),hold,heading\n1.500,2,30,no,\n2,3,,yes,90\n"),
    (route, "id;x;y;radius\n#1;1,500;2;0\n1.1.2;2;3;\n"),
    (route, '/* a */ [{"x": 0, "y": 1, "wait_s": 2, "radius_m": 0,}, // b\n [2, 3]]'),
    (
        lambda path: route(path, "0", "2", route_by="cost"),
        json.dumps({"features": POINTS + COSTLY}),
    ),
    (encoders, "time,left_m,right_rad,gyro\n23:59:59.9,0,0,0\n0:00:00,0.1,2,1\n0:00:00.1,0.2,4,"),
    (route, "- {x: 0, y: 0, yaw: 0.3}\n- x: 2\n  y: 1.5\n  yaw: 1.57\n"),
    (
        route,
        "waypoints:\n  a: &a\n    pose: [0, 0, 0]\n    orientation: [1, 0, 0, 0]\n"
        "  b: {pose: {x: 2, y: 1.5}, orientation: {w: 0.6, x: 0, y: 0, z: 0.8}}\n  c: *a\n",
    ),
]


def damaged(text, chance):
    pieces = re.findall(r'"\w*"|[\w.]+|\W', text)
    for _ in range(chance.randint(1, 4)):
        at = chance.randrange(len(pieces) or 1)
        span = chance.choice([0, 1, 1, 1, chance.randrange(12), len(pieces)])
        pieces[at : at + span] = chance.choice(
            [[chance.choice(TOKENS)], [chance.choice(TOKENS)], [], pieces[at // 2 : at]]
        )
    data = bytearray("".join(pieces).encode(chance.choice(["utf-8"] * 8 + ["utf-16", "utf-16-le"])))
    if data and chance.random() < 0.1:
        data[chance.randrange(len(data))] = chance.randrange(256)
    return data


def out_of_time(*_):
    raise RuntimeError(f"took over {CPU_S_EACH} s")


def main(*targets):
    """Prints a line of outcomes for each TARGET:FIRST_SEED:COUNT after the folder."""
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    signal.signal(signal.SIGVTALRM, out_of_time)
    warnings.simplefilter("error")
    logging.disable()
    folder, *asked = sys.argv[1:]
    for name, first, count in (each.split(":") for each in asked):
        (target,) = (each for each in targets if each.__name__ == name)
        seeds = range(int(first), int(first) + int(count))
        print(json.dumps(_outcomes(target, Path(folder), seeds)), flush=True)


def _outcomes(target, folder, seeds):
    outcomes = {"read": 0, "refused": 0, "failed": []}
    for seed in seeds:
        signal.setitimer(signal.ITIMER_VIRTUAL, CPU_S_EACH)
        try:
            target(random.Random(seed), folder)
            outcomes["read"] += 1
        except TrundleError as error:
            outcomes["refused"] += 1
            if len(str(error)) > 500:
                outcomes["failed"].append(f"seed {seed}: a poor message: {str(error)[:200]}")
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            where = f"{Path(place.filename).name}:{place.lineno}"
            outcomes["failed"].append(f"seed {seed}: {where}: {error!r:.200}")
    return outcomes


def text(chance, folder):
    reader, sample = chance.choice(SAMPLES)
    (path := folder / "fuzzed").write_bytes(damaged(sample, chance))
    try:
        reader(path)
    except TrundleError as error:
        assert str(path) in str(error), f"the file is not named: {error}"
        raise


if __name__ == "__main__":
    main(text)
