"""Copies the firmware to a board, so that an interruption at any moment is safe.

main.py is removed first. It is put back last, by one rename, once all else is verified. In between
the board boots to a bare REPL: it moves nothing, arms no watchdog, and can be flashed again.
"""

from collections.abc import Mapping
from functools import partial
from itertools import count
from pathlib import PurePosixPath

from trundle_host.board.deploy.bundle import LIBRARY, MAIN, BoardFile, bundle, digest
from trundle_host.board.deploy.compiled import POLLED, why_polled
from trundle_host.board.deploy.heap import Trial, fit_rings, start_on
from trundle_host.board.deploy.remote import Remote
from trundle_host.board.deploy.survey import (
    COMPUTERS,
    Survey,
    require_fit,
    require_same_format,
    survey,
)
from trundle_host.common import feedback
from trundle_host.errors import TrundleError
from trundle_host.settings import Settings
from trundle_host.settings.sources import config_file, package_dir

_NEW_MAIN = "trundle_main.new"
_BATCH_BYTES = 16_000  # a step of the progress bar


def install(
    remote: Remote, board: BoardFile, settings: Settings, interpreted: bool = False
) -> Survey:
    """Leaves the board at its REPL, ready to start the firmware at the next reset."""
    remote.break_in()
    if remote.execute("import sys; print(sys.platform)").strip() not in COMPUTERS:
        remote.soft_reset()
    found = survey(remote)
    feedback.say(f"{remote.port}: {found}")
    files = bundle(board, require_fit(found, board, remote.port), settings, interpreted)
    if POLLED not in files:
        feedback.say("The tick is interpreted.")
    elif why := why_polled(board.wiring, settings):
        feedback.say(f"The tick is compiled. It is polled, and not an interrupt, as {why}.")
    else:
        feedback.say("The tick is compiled, and runs in a timer's interrupt.")
    require_same_format(found, files[f"{LIBRARY}/fixed.mpy"], remote.port)
    files[_NEW_MAIN] = files.pop(MAIN)
    changed = _differing(files, found)
    _require_room(found, changed, remote.port)

    _clear_the_way(remote, found, files)
    _copy(remote, changed)
    if wrong := _differing(files, survey(remote)):
        raise TrundleError(f"{remote.port}: {next(iter(wrong))} did not arrive intact; flash again")
    feedback.say(f"Copied {len(changed)} of {len(files)} files, and verified them all.")
    if board.wiring.name != "unix":  # the virtual board is not started by its main.py
        fit_rings(partial(_try_start, remote, found, board), settings, remote.port)
    remote.execute(f"import os; os.rename({_NEW_MAIN!r}, {MAIN!r})")
    return found


def _try_start(remote: Remote, found: Survey, board: BoardFile, settings: Settings) -> Trial:
    remote.copy({board.wiring.config_path: config_file(settings)})
    if found.platform not in COMPUTERS:
        remote.soft_reset()
    return start_on(remote.execute, _NEW_MAIN)


def _differing(files: Mapping[str, bytes], found: Survey) -> dict[str, bytes]:
    return {path: data for path, data in files.items() if found.files.get(path) != digest(data)}


def _require_room(found: Survey, files: Mapping[str, bytes], port: str) -> None:
    """Refuse a board with too little flash. A replaced file needs extra room only for a moment."""
    blocks = {path: len(data) // found.block_bytes + 1 for path, data in files.items()}
    needed = sum(blocks[path] for path in files if path not in found.files) + max(
        blocks.values(), default=0
    )
    if needed > found.free_blocks:
        short_kb = (needed - found.free_blocks) * found.block_bytes // 1024
        raise TrundleError(f"{port}: its flash is too full; free {short_kb} KB")


def _clear_the_way(remote: Remote, found: Survey, files: Mapping[str, bytes]) -> None:
    steps = ["import os"]
    if found.our_main:
        steps.append(f"os.remove({MAIN!r})")
    for path in found.files:
        if _is_stale(path, found.files[path], files):
            steps.append(f"os.remove({path!r})")
        elif (path == MAIN and not found.our_main) or _hides_ours(path, files):
            names = (f"{path.removesuffix('.py')}_saved_{number}.py" for number in count(1))
            saved_as = next(name for name in names if name not in found.files)
            steps.append(f"os.rename({path!r}, {saved_as!r})")
            feedback.say(f"The board's {path} is not ours, so it is kept as {saved_as}.")
    folders = {str(folder) for path in files for folder in PurePosixPath(path).parents[:-1]}
    steps += [f"os.mkdir({folder!r})" for folder in sorted(folders - found.files.keys())]
    remote.execute("\n".join(steps))


def _hides_ours(path: str, files: Mapping[str, bytes]) -> bool:
    """MicroPython imports a source file in place of the .mpy beside it."""
    return path.endswith(".py") and path.removesuffix(".py") + ".mpy" in files


def _is_stale(path: str, its_digest: str, files: Mapping[str, bytes]) -> bool:
    """A file of an older firmware, or this one's own source as `mip` installs it."""
    if not path.startswith(LIBRARY + "/"):
        return False
    if _hides_ours(path, files):
        source = package_dir() / path.removeprefix(LIBRARY + "/")
        return source.is_file() and digest(source.read_bytes()) == its_digest
    return path.endswith((".mpy", ".jsonl")) and path not in files


def _copy(remote: Remote, files: Mapping[str, bytes]) -> None:
    with feedback.progress("Copying", sum(map(len, files.values()))) as done:
        batch: dict[str, bytes] = {}
        copied = 0
        for number, (path, data) in enumerate(files.items(), 1):
            batch[path] = data
            size = sum(map(len, batch.values()))
            if size >= _BATCH_BYTES or number == len(files):
                remote.copy(batch)
                copied += size
                done(copied)
                batch = {}
