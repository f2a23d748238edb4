"""Writing files without destroying anything that cannot be made again."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from trundle_host.errors import TrundleError, cause_of


def guard_output(out: Path | None, inputs: Iterable[Path | None], force: bool = False) -> None:
    """Refuse, before any work, an output that is an input or, unless forced, a real drive."""
    if out is None:
        return
    if out.is_dir():
        raise TrundleError(f"{out}: is a folder; name a file")
    if not out.parent.is_dir():
        raise TrundleError(f"{out}: there is no folder {out.parent}")
    if not out.is_file():
        return
    if any(path and path.exists() and out.samefile(path) for path in inputs):
        raise TrundleError(f"{out}: is also an input; choose another name for the output")
    if not force and _records_real_drive(out):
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
    target = out.resolve()
    partial = target.with_name(f".trundle-{os.getpid()}.partial")
    try:
        yield partial
        partial.replace(target)
    except OSError as error:
        raise TrundleError(f"{out}: {cause_of(error)}") from None
    finally:
        partial.unlink(missing_ok=True)
