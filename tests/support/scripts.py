"""Runs a script beside the firmware, on CPython or on a real MicroPython."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from trundle_host.runtimes.find import find_unix, find_wasm
from trundle_host.runtimes.launch import _command, _stage

MICROPYTHONS = ("unix", "wasm")

# The launchers of both MicroPythons start `unix.main`, so the script takes that module's place.
_MAIN = """
def main(*ports):
    import json, script
    print(json.dumps(script.run(json.loads({arguments!r}))))
if __name__ == "__main__":
    main()
"""


def require(kind):
    """Skip without that runtime, or fail in CI."""
    if kind != "cpython" and {"unix": find_unix, "wasm": find_wasm}[kind]() is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no MicroPython for {kind}")


def run_script(kind, script, arguments=None):
    """What `run(arguments)` in that file returns on cpython, unix or wasm, by way of JSON."""
    require(kind)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _stage(folder, viper=kind != "wasm")
        (folder / "script.py").write_text(Path(script).read_text("utf-8"), "utf-8")
        (folder / "unix.py").write_text(_MAIN.format(arguments=json.dumps(arguments)), "utf-8")
        done = subprocess.run(
            [sys.executable, "unix.py"] if kind == "cpython" else _command(kind, []),
            cwd=folder,
            env={**os.environ, "MICROPYPATH": f"{folder}:.frozen"},
            capture_output=True,
            text=True,
            timeout=300,
        )
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)
