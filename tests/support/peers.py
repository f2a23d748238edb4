"""Programs that others wrote, and `trundle` as a process beside them."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

PATIENCE_S = 120


def require_peer(found, what):
    """Skip without it, or fail in CI."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what}; see .ci/peers")
    return found


@contextmanager
def trundle_process(*arguments, **options):
    command = [sys.executable, "-m", "trundle_host", *map(str, arguments)]
    with subprocess.Popen(command, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(PATIENCE_S)
            finally:
                process.kill()


def wait_until(found):
    end_s = time.monotonic() + PATIENCE_S
    while not (result := found()):
        assert time.monotonic() < end_s, "it did not come"
        time.sleep(0.02)
    return result
