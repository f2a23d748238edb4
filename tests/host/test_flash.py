"""`trundle flash`, with the real mpremote and mpy-cross, against MicroPython for unix."""

import dataclasses
import functools
import re
import shutil
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

from support.libraries import GUIDES, examples
from support.repl import mpremote, repl_in, unix_program
from trundle import stored
from trundle_host.board.deploy import bundle, install, remote
from trundle_host.board.deploy.bundle import load_board
from trundle_host.board.deploy.survey import Survey, require_fit, require_same_format, survey
from trundle_host.cli.verbs.flash import await_greeting
from trundle_host.errors import TrundleError
from trundle_host.runtimes.virtual import VirtualBoard
from trundle_host.settings.sources import package_dir

PICO = Survey("rp2", [1, 28, 0], 4870, None, 4096, 350, {}, False)


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


@pytest.fixture
def board(tmp_path, cli):
    folder = tmp_path / "board"
    folder.mkdir()
    with repl_in(folder) as port:
        flash = functools.partial(cli, "flash", "--board", "unix", "--on", port)
        yield SimpleNamespace(folder=folder, port=port, flash=flash)


@pytest.fixture(scope="module")
def deployed(tmp_path_factory):
    """The files of a first flash over a user's own."""
    folder = tmp_path_factory.mktemp("deployed") / "board"
    (folder / "lib").mkdir(parents=True)
    (folder / "main.py").write_text("print('mine')\n")
    (folder / "lib/mine.py").write_text("MINE = 1\n")
    with repl_in(folder) as port:
        install.install(remote.Remote(port), load_board("unix"), bundle.Settings())
    return folder


@pytest.fixture
def flashed(board, deployed):
    shutil.copytree(deployed, board.folder, dirs_exist_ok=True)
    return board


def test_the_deployed_modules_run_and_the_users_files_are_kept(flashed):
    files = files_in(flashed.folder)
    assert files["main_saved_1.py"] == b"print('mine')\n"
    assert files["lib/mine.py"] == b"MINE = 1\n"
    assert not [path for path in files if path.startswith("lib/trundle") and path.endswith(".py")]
    script = (
        "import trundle_board as b, trundle.loop as l; port = b.Port('/dev/null'); "
        "print(l.Loop(b.Board('trundle.cfg', port, port)).core.config.track_um, l.__file__)"
    )
    assert mpremote(flashed.port, *remote._resume(), "exec", script).split() == [
        "300000",
        "lib/trundle/loop.mpy",
    ]


def test_a_second_flash_copies_what_differs_and_removes_what_is_stale(flashed):
    folder = flashed.folder
    for name in ("retired.mpy", "fixed.py", "my_notes.txt", "crc.mpy"):
        (folder / "lib/trundle" / name).write_text("old")
    (folder / "lib/trundle/core.py").write_bytes((package_dir() / "core.py").read_bytes())
    before = files_in(folder)
    result = flashed.flash("--set", "robot.track_m=0.41")
    after = files_in(folder)
    assert result.code == 0 and "MicroPython 1." in result.out and "no ulab" in result.out
    assert "Copied 3 of" in result.out
    gone = {f"lib/trundle/{name}" for name in ("retired.mpy", "fixed.py", "core.py")}
    assert before.keys() - after.keys() == gone
    assert after["lib/trundle/fixed_saved_1.py"] == b"old"  # Someone may have edited it.
    changed = {path for path in after if after[path] != before.get(path)}
    assert changed == {"trundle.cfg", "lib/trundle/crc.mpy", "lib/trundle/fixed_saved_1.py"}
    assert stored.decode(after["trundle.cfg"]).config.track_um == 410_000


def test_the_users_own_board_file_is_kept_and_hides_nothing(flashed):
    (flashed.folder / "lib/trundle_board.py").write_text("# my pins\n")
    assert "kept as lib/trundle_board_saved_1.py" in flashed.flash().out
    files = files_in(flashed.folder)
    assert files["lib/trundle_board_saved_1.py"] == b"# my pins\n"
    assert "lib/trundle_board.py" not in files


def test_our_main_once_edited_is_the_users(flashed):
    main = flashed.folder / "main.py"
    ours = main.read_bytes()
    main.write_bytes(ours + b"# my route\n")
    assert "kept as main_saved_2.py" in flashed.flash().out
    files = files_in(flashed.folder)
    assert files["main_saved_1.py"] == b"print('mine')\n"
    assert files["main_saved_2.py"] == ours + b"# my route\n"
    assert files["main.py"] == ours


def test_after_every_step_the_board_is_whole_or_starts_nothing(flashed, deployed, monkeypatch):
    (flashed.folder / "lib/trundle/loop.mpy").write_text("older")
    older = files_in(flashed.folder)
    states = []
    run = remote.Remote._run

    def watched(*arguments, **options):
        output = run(*arguments, **options)
        states.append(files_in(flashed.folder))
        return output

    monkeypatch.setattr(remote.Remote, "_run", watched)
    assert flashed.flash().code == 0
    between = [state for state in states if state not in (older, files_in(deployed))]
    assert len(between) >= 2 and not any("main.py" in state for state in between)
    assert states[-1] == files_in(deployed)


def test_a_damaged_copy_is_caught_and_the_next_flash_mends_it(flashed, deployed, monkeypatch):
    (flashed.folder / "lib/trundle/loop.mpy").unlink()
    copy = remote.Remote.copy

    def cut(self, files):
        copy(self, {path: data[:99] for path, data in files.items()})

    with monkeypatch.context() as patch:
        patch.setattr(remote.Remote, "copy", cut)
        result = flashed.flash()
    assert result.code == 2 and "loop.mpy did not arrive intact" in result.err
    assert not (flashed.folder / "main.py").exists()
    assert flashed.flash().code == 0
    assert files_in(flashed.folder) == files_in(deployed)


@pytest.mark.ci
def test_the_free_heap_is_reported_and_a_board_without_room_is_not_started(flashed, cli):
    bare = Path(__file__).parents[1] / "firmware/scripts/bare_board.py"
    flash = functools.partial(cli, "flash", "--board", bare, "--on", flashed.port)
    assert re.search(r"leaves [\d,]+ KB of the heap's [\d,]+ KB free", flash().out)
    result = flash("--set", "history.recent_poses=100000", "--set", "history.trail_bytes=1000000")
    assert result.code == 2 and "needs 2,929 KB" in result.err
    assert not (flashed.folder / "main.py").exists()


def test_a_small_heap_can_list_many_files(tmp_path):
    files = {f"lib/trundle/{number}/module{each}.mpy" for number in range(20) for each in range(20)}
    for path in files:
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(path * 50)
    with repl_in(tmp_path, "-X", "heapsize=48k") as port:
        found = survey(remote.Remote(port)).files
    assert all(found[path] == bundle.digest(path.encode() * 50) for path in files)


def test_the_wrong_board_is_left_untouched(board, cli):
    (board.folder / "main.py").write_text("mine")
    result = cli("flash", "--board", "pico", "--on", board.port)
    assert result.code == 2 and "but --board pico is rp2 (armv6m)" in result.err
    assert files_in(board.folder) == {"main.py": b"mine"}


@pytest.mark.soak
def test_mip_installs_the_library(board):
    package = Path(__file__).resolve().parents[2] / "package.json"
    mpremote(board.port, *remote._resume(), "mip", "--target", "lib", "install", package)
    script = "from trundle.core import Core; from trundle.fixed import hypot; print(hypot(30, 40))"
    assert mpremote(board.port, *remote._resume(), "exec", script).strip() == "50"


@pytest.mark.parametrize("library", ["corners", "poses"])
def test_mip_installs_one_library_by_itself(board, library):
    package = Path(__file__).resolve().parents[2] / "firmware" / f"{library}.json"
    mpremote(board.port, *remote._resume(), "mip", "--target", "lib", "install", package)
    printed = mpremote(board.port, *remote._resume(), "exec", examples(GUIDES[library])[0])
    assert printed.startswith({"corners": "7.14", "poses": "interpolated"}[library])
    assert "lib/trundle/core.py" not in files_in(board.folder)


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("pico", {"version": [1, 22, 2]}, "has MicroPython 1.22.2; install 1.28"),
        ("pico2", {}, r"is rp2 \(armv6m\), but --board pico2 is rp2 \(armv7emsp\)"),
        ("pico2", {"mpy": 11 << 10 | 774}, "rv32imc"),
        ("unix", {}, "the virtual board"),
        ("pico", {"files": {"trundle": "folder"}}, "would hide the firmware"),
    ],
)
def test_a_board_that_does_not_fit_is_refused(name, change, cause):
    assert require_fit(PICO, load_board("pico"), "PORT") == "armv6m"
    with pytest.raises(TrundleError, match=cause):
        require_fit(dataclasses.replace(PICO, **change), load_board(name), "PORT")


@pytest.mark.parametrize("interpreted", [True, pytest.param(False, marks=pytest.mark.soak)])
def test_another_mpy_format_or_a_full_flash_is_refused(interpreted):
    files = bundle.bundle(load_board("pico"), "armv6m", bundle.Settings(), interpreted)
    compiled = files["lib/trundle/fixed.mpy"]
    require_same_format(PICO, compiled, "PORT")
    with pytest.raises(TrundleError, match=r"loads \.mpy 6\.2, but mpy-cross makes 6\.3"):
        require_same_format(dataclasses.replace(PICO, mpy=PICO.mpy - 256), compiled, "PORT")
    install._require_room(PICO, files, "PORT")
    with pytest.raises(TrundleError, match="too full"):
        install._require_room(dataclasses.replace(PICO, free_blocks=20), files, "PORT")


def test_the_port_is_found_by_its_usb_id(monkeypatch):
    ports = [SimpleNamespace(device="/dev/mouse", vid=1, pid=5)]
    monkeypatch.setattr(remote, "comports", lambda: ports)
    find = functools.partial(remote.find_port, "pico", load_board("pico").wiring.usb_ids)
    with pytest.raises(TrundleError, match="no pico with MicroPython is on USB"):
        find()
    ports.append(SimpleNamespace(device="/dev/ttyACM3", vid=0x2E8A, pid=5))
    assert find() == "/dev/ttyACM3"
    ports.append(SimpleNamespace(device="/dev/ttyACM4", vid=0x2E8A, pid=5))
    with pytest.raises(TrundleError, match="ttyACM3 and /dev/ttyACM4"):
        find()


def test_the_greeting_is_awaited_on_a_port_that_comes_back_late(tmp_path):
    unix_program()
    port = tmp_path / "tty"
    with VirtualBoard() as board:
        threading.Timer(0.8, port.symlink_to, [board.port]).start()
        assert await_greeting(str(port)).board == "unix"


def test_bad_arguments_get_one_line(cli, tmp_path):
    flash = functools.partial(cli, "flash", "--board")
    assert "pico2" in flash("pico22").refusal()
    assert "no such port" in flash("pico", "--on", tmp_path / "tty").refusal()
    assert "nothing to flash" in flash("pico", "--on", "wasm").refusal()
    assert "motor.baud" in flash("pico", "--set", "motor.baud=9600").refusal()
    assert "No such file" in flash(tmp_path / "mine.py").refusal()
    (tmp_path / "mine.py").write_text("Board = 1")
    assert "defines no class Board" in flash(tmp_path / "mine.py").refusal()
