"""Runs a script beside the firmware, on CPython or on a real MicroPython."""

import json
import os
from pathlib import Path

import pytest

from trundle_host.runtimes.find import find_unix, find_wasm
from trundle_host.runtimes.launch import run_source

MICROPYTHONS = ("unix", "wasm")


def require(kind):
    """Skip without that runtime, or fail in CI."""
    if kind != "cpython" and {"unix": find_unix, "wasm": find_wasm}[kind]() is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no MicroPython for {kind}")


def run_script(kind, script, arguments=None):
    """What `run(arguments)` in that file returns on cpython, unix or wasm, by way of JSON."""
    require(kind)
    call = f"import json\nprint(json.dumps(run(json.loads({json.dumps(arguments)!r}))))\n"
    return json.loads(run_source(kind, Path(script).read_text("utf-8") + "\n" + call, 900))
