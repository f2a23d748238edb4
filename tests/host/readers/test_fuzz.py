import json
import os
import subprocess
import sys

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
