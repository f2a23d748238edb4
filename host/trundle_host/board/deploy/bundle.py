"""The files that go on a board, by their paths there."""

import hashlib
import runpy
import subprocess
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import mpy_cross

from trundle.board import BaseBoard
from trundle_host.board.deploy.compiled import can_compile_for, compiled_files
from trundle_host.board.deploy.fold import fold
from trundle_host.common.text import quote, suggest
from trundle_host.errors import TrundleError
from trundle_host.settings import Settings
from trundle_host.settings.sources import boards_dir, config_file, firmware_dir, package_dir

LIBRARY = "lib/trundle"
MAIN = "main.py"
BOARD = "lib/trundle_board.mpy"
_BENCH = "bench"
STAMP = b"# Written by `trundle flash`, which keeps a copy if you change it. "


@dataclass(frozen=True)
class BoardFile:
    path: Path
    wiring: type[BaseBoard]


def load_board(name: str) -> BoardFile:
    """One of ours by its name, or the user's own by its path."""
    path = Path(name)
    if path.suffix != ".py":
        names = sorted(known.stem for known in boards_dir().glob("[!_]*.py"))
        if name.lower() not in names:
            hint = suggest(name, names) or f"; there are {', '.join(names)}, or give a .py file"
            raise TrundleError(f"--board: unknown board {quote(name)}{hint}")
        path = boards_dir() / f"{name.lower()}.py"
    try:
        wiring = runpy.run_path(str(path)).get("Board")
    except OSError as error:
        raise TrundleError(f"{path}: {error.strerror}") from None
    except Exception as error:
        raise TrundleError(f"{path}: {type(error).__name__}: {error}") from None
    if not (isinstance(wiring, type) and issubclass(wiring, BaseBoard)):
        raise TrundleError(f"{path}: defines no class Board derived from one of Trundle's")
    return BoardFile(path, wiring)


def bundle(
    board: BoardFile, architecture: str, settings: Settings, interpreted: bool = False
) -> dict[str, bytes]:
    """With the compiled tick where the board can run it, unless `interpreted`."""
    package = package_dir()
    files: dict[str, bytes] = {}
    for path in sorted(package.rglob("*.py")):
        if path.parent != package / _BENCH:
            files |= _module(path, architecture)
    if not interpreted and can_compile_for(board.wiring, architecture):
        files |= compiled_files(board.wiring, architecture, settings)
    files[BOARD] = _compile(board.path.read_bytes(), board.path, BOARD, architecture)
    files[board.wiring.config_path] = config_file(settings)
    main = (firmware_dir() / MAIN).read_bytes()
    files[MAIN] = STAMP + digest(main).encode() + b"\n" + main
    return files


def bench_files() -> dict[str, bytes]:
    """The benchmark, which is on a board only while it runs. It is bytecode, for any board."""
    paths = sorted((package_dir() / _BENCH).glob("*.py"))
    return {name: data for path in paths for name, data in _module(path, "armv6m").items()}


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _module(path: Path, architecture: str) -> dict[str, bytes]:
    target = f"{LIBRARY}/{path.relative_to(package_dir()).with_suffix('.mpy').as_posix()}"
    return {target: _compile(fold(path.read_bytes()), path, target, architecture)}


@cache
def _compile(code: bytes, origin: Path, target: str, architecture: str) -> bytes:
    # Tracebacks show this name. The board keeps the same text as `__file__`, so it takes no RAM.
    shown_as = f"/{target}"
    with tempfile.TemporaryDirectory() as folder:
        source, compiled = Path(folder, "module.py"), Path(folder, "module.mpy")
        source.write_bytes(code)
        arguments = (f"-march={architecture}", "-s", shown_as, "-o", compiled, source)
        compiler = mpy_cross.run(*arguments, stderr=subprocess.PIPE, text=True)
        complaint = compiler.communicate()[1]
        if compiler.returncode:
            raise TrundleError(f"{origin}: mpy-cross: {' '.join(complaint.split())}")
        return compiled.read_bytes()
