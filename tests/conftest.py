"""Fixtures for every test."""

import gc
import json
import os
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from support.builds import in_turn
from support.trapping import CompiledCore, trapping_loop
from trundle_host.board.compiler import build
from trundle_host.cli import main
from trundle_host.errors import TrundleError
from trundle_host.runtimes import native
from trundle_host.runtimes.cpython import InProcess
from trundle_host.runtimes.native import Native
from trundle_host.sim.emulator import find_image

gc.set_threshold(50_000)  # Collecting the tests makes many objects, and frees few.

# Each thread of NumPy's BLAS would spin in every process that a test starts, and reserve memory.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

# The same examples on every run, and no verdict that depends on the machine's speed.
settings.register_profile("repeatable", derandomize=True, deadline=None)
settings.load_profile("repeatable")

build.build_tick = native.build_tick = in_turn(build.build_tick)

# These make a core with no loop round it.
_LONE_CORES = ("support.rig", "trundle_host.wire.direct_core")


def pytest_xdist_auto_num_workers(config):
    """One more than the cores, as many tests wait for a port, a broker or a page."""
    return os.cpu_count() + 1


def pytest_collection_modifyitems(items):
    gc.freeze()  # or every collection walks all the tests and all that they import
    # A long test that began last would leave the other workers idle.
    items.sort(key=lambda item: not item.get_closest_marker("long"))
    for item in items:
        if item.get_closest_marker("soak"):
            item.add_marker(pytest.mark.timeout(0))


@dataclass
class Result:
    code: int
    out: str
    err: str

    def json(self):
        return json.loads(self.out)

    def refusal(self):
        """The one line that bad input gets."""
        assert self.code == 2, self
        assert len(self.err.splitlines()) == 1, self.err
        return self.err.strip()


@pytest.fixture
def pico_image():
    try:
        find_image()
    except TrundleError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets, which is not part of the repository."""
    folder = os.environ.get("TRUNDLE_DATA")
    if not folder:
        pytest.skip("TRUNDLE_DATA does not name a folder with the public data sets")
    return Path(folder)


@pytest.fixture(scope="module", autouse=True)
def compiled_tick(request):
    """Tests of the host run `cpython` boards on the compiled tick, which takes half the time.

    tests/compiler holds that both write the same bytes. Other modules may ask by a mark, which
    also compiles their lone cores.
    """
    module = request.node
    is_of_the_host = not {"host", "bridges"}.isdisjoint(module.nodeid.split("/"))
    is_marked = module.get_closest_marker("compiled_tick")

    def make_loop(board):
        if board.motor_driver == "trundle":
            return Native.make_loop(board)
        return trapping_loop(board.board)  # Each compiled driver would need a build of its own.

    with pytest.MonkeyPatch.context() as patch:
        if is_of_the_host or is_marked:
            patch.setattr(InProcess, "make_loop", make_loop)
        for name in _LONE_CORES if is_marked else ():
            patch.setattr(f"{name}.Core", CompiledCore)
        yield


@pytest.fixture
def cli(capsys):
    """Run `trundle` in this process: cli("plan", path, "--json").json()."""

    def run(*arguments):
        capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        return Result(code, *capsys.readouterr())

    return run
