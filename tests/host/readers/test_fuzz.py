import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support import file_fuzzer


@pytest.mark.parametrize("count", [1500, pytest.param(100_000, marks=pytest.mark.soak)])
def test_a_damaged_file_is_read_or_refused_in_one_line(tmp_path, count):
    command = [sys.executable, file_fuzzer.__file__, tmp_path, "0", str(count)]
    # Each thread of NumPy's BLAS reserves memory, which would count against the cap.
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    outcomes = json.loads(subprocess.check_output(command, env=environment))
    assert outcomes["failed"] == []
    assert min(outcomes["read"], outcomes["refused"]) > count / 50


QUICK = {"bag": 12, "occupancy_map": 100, "saved_history": 60}
FULL = {"bag": 1000, "occupancy_map": 3000, "saved_history": 3000, "tum_on_a_board": 3000}
SIZES = [pytest.param(*size, marks=pytest.mark.soak) for size in [*FULL.items(), ("export", 500)]]


@pytest.mark.parametrize(("target", "count"), [*QUICK.items(), *SIZES])
def test_so_is_a_bag_a_map_and_a_saved_history(tmp_path, target, count):
    if target in ("bag", "export"):
        pytest.importorskip("rosbags", reason="needs the bags extra")
    command = [sys.executable, "-m", "support.format_fuzzer", target, tmp_path, "0", str(count)]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    output = subprocess.check_output(command, env=environment, cwd=Path(__file__).parents[2])
    outcomes = json.loads(output)
    assert outcomes["failed"] == []
    assert min(outcomes["read"], outcomes["refused"]) > count / 50
