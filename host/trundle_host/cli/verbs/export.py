"""`trundle export`."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from trundle_host.cli import options, terminal
from trundle_host.errors import TrundleError
from trundle_host.files.export.foxglove import write_mcap
from trundle_host.files.export.tables import write_csv, write_tum
from trundle_host.files.outputs import guard_output, replacing
from trundle_host.log import Chunk, Log, open_log


def run(
    source: options.LogFile,
    out: Annotated[Path, Argument(metavar="OUT", help="A .csv, .tum or .mcap file to write.")],
    truth: Annotated[
        bool, Option("--truth", help="For TUM: the true poses in place of the estimates.")
    ] = False,
    labels: Annotated[
        bool, Option("--labels", help="For CSV: add the state and the last node passed.")
    ] = False,
    salvage: options.Salvage = False,
    force: options.Force = False,
) -> None:
    """Write a log as CSV (a row a tick), as a TUM trajectory for evo, or as MCAP for Foxglove."""
    kind = out.suffix.casefold()
    if kind not in (".csv", ".tum", ".txt", ".mcap"):
        raise TrundleError(f"{out}: the name must end in .csv, .tum or .mcap")
    if truth and kind not in (".tum", ".txt"):
        raise TrundleError(f"{out}: --truth is for .tum; the other formats hold both poses")
    if labels and kind != ".csv":
        raise TrundleError(f"{out}: --labels is for .csv")
    guard_output(out, [source], force)
    log = open_log(source, salvage=salvage)
    if kind == ".csv" or truth:
        known = any(chunk.truth is not None for chunk in log.chunks())
        if truth and not known:
            raise TrundleError(f"{source}: holds no true poses")
        truth = known

    with replacing(out) as path, terminal.progress(f"Writing {out.name}", log.size) as done:
        chunks = _chunks(log, done)
        if kind == ".mcap":
            with path.open("wb") as binary:
                count = write_mcap(log, chunks, binary)
        else:
            with path.open("w", encoding="utf-8", newline="") as file:
                if kind == ".csv":
                    count = write_csv(log, chunks, file, truth, labels)
                else:
                    count = write_tum(log, chunks, file, truth)
    if not log.complete:
        terminal.warn(f"{source}: its recorder was cut off; this is all that it holds")
    terminal.say(f"Wrote {count} ticks to {out}")


def _chunks(log: Log, done: Callable[[float], None]) -> Iterator[Chunk]:
    for chunk in log.chunks():
        if chunk.lost:
            terminal.warn(f"{log.path}: {chunk.lost} ticks are lost before {chunk.t_s[0]:.2f} s")
        yield chunk
        done(log.position)
