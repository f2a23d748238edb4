"""Fixtures for every test."""

import json
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from trundle_host.cli import main

# The same examples on every run, and no verdict that depends on the machine's speed.
settings.register_profile("repeatable", derandomize=True, deadline=None)
settings.load_profile("repeatable")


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


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets, which is not part of the repository."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder


@pytest.fixture
def cli(capsys):
    """Run `trundle` in this process: cli("plan", path, "--json").json()."""

    def run(*arguments):
        capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        return Result(code, *capsys.readouterr())

    return run
