"""The firmware as `trundle flash` gives it to the compiler."""

import ast

import pytest

from support.scripts import require
from trundle_host.board.deploy.fold import fold
from trundle_host.runtimes import launch
from trundle_host.settings.sources import package_dir

SOURCES = sorted(package_dir().rglob("*.py"))


def folded(*lines):
    return fold("\n".join(lines).encode()).decode().splitlines()


def test_constants_are_written_in_and_their_imports_go():
    assert folded(
        "from trundle import codes",
        "from trundle.fixed import (",
        "    MICRO as M,",
        "    clamp,",
        ")",
        "_BOTH = codes.COUNTS_VALID | codes.MOTOR_HEARD",
        "_ALL = _BOTH | codes.HOST_HEARD",
        "x = 'µ', clamp(M, -codes.UNSET**2, 0)",
    ) == [
        "pass",
        "from trundle.fixed import clamp",
        *[""] * 3,
        "_BOTH = const(1 | 2)",
        "_ALL = const(_BOTH | 4)",
        "x = 'µ', clamp((1000000), -(-1073741823)**2, 0)",
    ]


@pytest.mark.parametrize(
    "lines",
    [
        ("from trundle import codes", "x = getattr(codes, name)"),
        ("from trundle.fixed import MICRO", "def f(): MICRO = 1; return MICRO"),
        ("from trundle.fixed import MICRO", "x = f'{MICRO}'"),
        ("from trundle.fixed import *", "x = MICRO"),
        ("from trundle.hardware.watchdog import RP2_WATCHDOG", "x = RP2_WATCHDOG"),
        ("from trundle.link.wire import TICK_FORMAT", "x = TICK_FORMAT"),
        ("from trundle.fixed import clamp as clamp",),
        ("from errno import EIO", "x = EIO"),
        ("from trundle.fixed import MICRO", "x = (MICRO"),
    ],
)
def test_what_is_not_surely_a_constant_of_ours_is_left(lines):
    assert folded(*lines) == list(lines)


def test_every_statement_keeps_its_line():
    def lines(source):
        return [node.lineno for node in ast.walk(ast.parse(source)) if isinstance(node, ast.stmt)]

    for path in SOURCES:
        assert lines(fold(path.read_bytes())) == lines(path.read_bytes()), path


@pytest.mark.parametrize("kind", ["unix", pytest.param("wasm", marks=pytest.mark.soak)])
def test_the_folded_firmware_replays_a_log_identically(kind, cli, tmp_path, monkeypatch):
    require(kind)
    log, package = tmp_path / "run.mcap", tmp_path / "trundle"
    route = tmp_path / "route.csv"
    route.write_text("x,y\n0,0\n1,0\n1,1\n1.1,1\n")
    assert cli("sim", route, "--on", "cpython", "-o", log).code == 0
    for path in SOURCES:
        copy = package / path.relative_to(package_dir())
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(fold(path.read_bytes()))
    (package / "codes.py").unlink()  # so that only a folded firmware can run
    monkeypatch.setattr(launch, "package_dir", lambda: package)
    replay = cli("replay", log, "--on", kind)
    assert replay.code == 0
    assert "identical" in replay.out.lower()
