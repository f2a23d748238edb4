"""Writing files without destroying anything that cannot be made again."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from trundle_host.common.file_uses import note_output
from trundle_host.common.locks import being_written, is_locked, lock
from trundle_host.errors import TrundleError, cause_of


def guard_output(out: Path | None, force: bool = False) -> None:
    """Call it before any work, for each file that a command will write.

    It refuses a file that the command reads, now or later, and one that is being written. Unless
    forced, it also refuses the log of a real drive.
    """
    if out is None:
        return
    if out.is_dir():
        raise TrundleError(f"{out}: is a folder; name a file")
    if not out.parent.is_dir():
        raise TrundleError(f"{out}: there is no folder {out.parent}")
    note_output(out)
    if is_locked(out) or is_locked(_hidden(out, "lock")):
        raise being_written(out)
    if not force and out.is_file() and _records_real_drive(out):
        raise TrundleError(f"{out}: records a real drive; choose another name, or add --force")


def _records_real_drive(path: Path) -> bool:
    from trundle_host.log import open_log  # NumPy is slow to import

    try:
        return open_log(path).meta.real_drive
    except TrundleError:
        # A log that this version cannot read may be one.
        with path.open("rb") as file:
            return b"/trundle/meta" in file.read(4096)


@contextmanager
def replacing(out: Path) -> Iterator[Path]:
    """A path to write to, which becomes `out` only once it is whole."""
    if out.exists() and not out.is_file():
        yield out  # a pipe or a device
        return
    partial = _hidden(out, "partial")
    try:
        with _reserved(out):
            try:
                yield partial
                if is_locked(out):
                    raise being_written(out)
                partial.replace(out.resolve())
            finally:
                partial.unlink(missing_ok=True)
    except OSError as error:
        raise TrundleError(f"{out}: {cause_of(error)}") from None


@contextmanager
def _reserved(out: Path) -> Iterator[None]:
    """Lock `out` through a hidden file, since `out` itself may not exist until it is whole."""
    marker = _hidden(out, "lock")
    is_ours = True
    try:
        with marker.open("ab") as file:
            is_ours = lock(file.fileno())
            if not is_ours:
                raise being_written(out)
            yield
    finally:
        if is_ours:
            with suppress(OSError):
                marker.unlink()


def _hidden(out: Path, kind: str) -> Path:
    """The name of a hidden file beside `out`.

    Every command uses the same name, so the next one removes what a power cut has left.
    """
    target = out.resolve()
    return target.with_name(f".trundle-{zlib.crc32(bytes(Path(target.name))):08x}.{kind}")
