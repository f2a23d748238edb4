"""`trundle export`."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from trundle_host.cli import options, terminal
from trundle_host.common.text import quote, suggest
from trundle_host.errors import TrundleError
from trundle_host.files.export.foxglove import write_mcap
from trundle_host.files.export.rosbag import write_bag
from trundle_host.files.export.tables import wants_measured, write_csv, write_tum
from trundle_host.files.outputs import guard_output, replacing
from trundle_host.log import Chunk, Log, gaps
from trundle_host.log.shift import open_shift
from trundle_host.log.summary import EARLIEST_UNIX_S

_BY_NAME = {".csv": "csv", ".tum": "tum", ".txt": "tum", ".mcap": "foxglove"}
_FORMATS = ("csv", "tum", "foxglove", "rosbag2")

Out = Annotated[
    Path, Argument(metavar="OUT", help="A .csv, .tum or .mcap file to write, or a bag's folder.")
]
Format = Annotated[
    str | None,
    Option("--format", metavar="|".join(_FORMATS), help="Default: by the name of the output."),
]
UnixTime = Annotated[
    bool, Option("--unix-time", help="For CSV and TUM: stamp a real drive by the wall clock.")
]
Measured = Annotated[
    bool,
    Option(
        "--measured",
        help="For CSV: add measured speeds, the pose's σ and fix residuals. A real drive, or a run "
        "with fixes, has them anyway.",
    ),
]


def run(
    source: options.LogFile,
    out: Out,
    truth: Annotated[
        bool, Option("--truth", help="For TUM: the true poses in place of the estimates.")
    ] = False,
    labels: Annotated[
        bool, Option("--labels", help="For CSV: add the state and the last node passed.")
    ] = False,
    salvage: options.Salvage = False,
    force: options.Force = False,
    kind: Format = None,
    unix_time: UnixTime = False,
    measured: Measured = False,
) -> None:
    """Write a log as CSV, as a TUM trajectory for evo, as MCAP for Foxglove, or as a ROS 2 bag."""
    kind = _format(out, kind)
    if truth and kind != "tum":
        raise TrundleError(f"{out}: --truth is for .tum; CSV and MCAP hold both poses")
    if (labels or measured) and kind != "csv":
        raise TrundleError(f"{out}: {'--labels' if labels else '--measured'} is for .csv")
    if kind != "rosbag2":
        guard_output(out, force)
    log = open_shift(source, salvage=salvage)
    if kind == "csv" or truth:
        known = any(chunk.truth is not None for chunk in log.chunks())
        if truth and not known:
            raise TrundleError(f"{source}: holds no true poses")
        truth = known
    measured = measured or (kind == "csv" and wants_measured(log))

    with terminal.progress(f"Writing {out.name}", log.size) as done:
        chunks = _chunks(log, done)
        if kind == "rosbag2":
            count = write_bag(log, chunks, out)
        elif kind == "foxglove":
            with replacing(out) as path, path.open("wb") as binary:
                count = write_mcap(log, chunks, binary)
        else:
            chunks = _on_the_wall_clock(log, chunks) if unix_time else chunks
            with replacing(out) as path, path.open("w", encoding="utf-8", newline="") as file:
                if kind == "csv":
                    count = write_csv(log, chunks, file, truth, labels, measured)
                else:
                    count = write_tum(log, chunks, file, truth)
    if kind in ("csv", "tum") and log.meta.started_unix_s and not unix_time:
        terminal.warn(f"{out}: has the log's own times; --unix-time gives the wall clock's")
    if not log.complete:
        terminal.warn(f"{source}: its recorder was cut off; this is all that it holds")
    terminal.say(f"Wrote {count} ticks to {out}")


def _format(out: Path, asked: str | None) -> str:
    kind = _BY_NAME.get(out.suffix.casefold()) if asked is None else asked.casefold()
    if kind is None:
        raise TrundleError(
            f"{out}: the name must end in .csv, .tum or .mcap; for a bag, add --format rosbag2"
        )
    if kind not in _FORMATS:
        hint = suggest(kind, _FORMATS) or f"; choose from {', '.join(_FORMATS)}"
        raise TrundleError(f"--format {quote(asked)}: is not known{hint}")
    return kind


def _on_the_wall_clock(log: Log, chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    shift_s = None
    for chunk in chunks:
        if shift_s is None:
            first_s = float(chunk.t_s[0])
            if log.meta.started_unix_s is None and first_s < EARLIEST_UNIX_S:
                raise TrundleError(f"{log.path}: --unix-time: only a real drive has a wall clock")
            shift_s = (log.meta.started_unix_s or first_s) - first_s
        yield replace(chunk, t_s=chunk.t_s + shift_s)


def _chunks(log: Log, done: Callable[[float], None]) -> Iterator[Chunk]:
    for chunk in log.chunks():
        if chunk.lost:
            hole = gaps.describe(chunk.gap, chunk.lost)
            terminal.warn(f"{log.path}: before {chunk.t_s[0]:.2f} s, {hole}")
        yield chunk
        done(log.position)
