"""`trundle replay`."""

from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from trundle_host.analysis.replay.encoders import replay_run
from trundle_host.analysis.replay.fixes import GivenFixes
from trundle_host.analysis.replay.verify import Verdict, verify
from trundle_host.cli import options, terminal
from trundle_host.errors import TrundleError
from trundle_host.files.bags import is_bag
from trundle_host.files.outputs import guard_output, replacing
from trundle_host.files.readers.bag import read_bag, read_bag_fixes
from trundle_host.files.readers.encoders import read_encoder_csv
from trundle_host.log import is_log
from trundle_host.log.reader import DamagedLog, NoRun
from trundle_host.log.series import Series, open_runs
from trundle_host.runtimes import open_runtime

File = Annotated[
    Path,
    Argument(metavar="FILE", help="A log (.mcap), a folder of logs, an encoder CSV or a ROS bag."),
]
More = Annotated[list[Path] | None, Argument(metavar="[LOG]...", help="More logs.")]
Columns = Annotated[
    str | None,
    Option(
        "--columns",
        metavar="NAMES",
        help="In order, for a CSV: t, left, right, gyro, true_x, true_y, true_heading, - (skip).",
    ),
]
Deltas = Annotated[bool, Option("--deltas", help="A CSV's counts are changes, not totals.")]
TimeUnit = Annotated[
    str | None, Option("--time-unit", metavar="s|ms|us|ns", help="The unit of a CSV's stamps.")
]
Joints = Annotated[
    str | None,
    Option(
        "--joints",
        metavar="LEFT,RIGHT",
        help="A bag's wheel joints; a - before a name reverses it. Default: found by their names.",
    ),
]
Imu = Annotated[
    str | None,
    Option("--imu", metavar="TOPIC|none", help="A bag's gyro. Default: its only Imu topic."),
]
Fixes = Annotated[
    list[Path] | None,
    Option(
        "--fixes",
        metavar="FILE.tum",
        help="Fixes for a CSV or a bag, or one of the bag's topics. Repeat it for each source.",
    ),
]
FixDelay = Annotated[
    float, Option("--fix-delay", metavar="SECONDS", help="How late each of those fixes arrives.")
]


@options.grouped
def run(
    file: File,
    setup: options.RobotOptions,
    output: options.OptionalOutput = None,
    as_json: options.AsJson = False,
    columns: Columns = None,
    deltas: Deltas = False,
    time_unit: TimeUnit = None,
    fixes: Fixes = None,
    fix_delay: FixDelay = 0.0,
    force: options.Force = False,
    more: More = None,
    joints: Joints = None,
    imu: Imu = None,
) -> int:
    """Run a log's inputs through the firmware again, or make a log of an encoder CSV or a bag.

    Exit status 1 means that an output differs from the recorded one, or that a hole in the log
    leaves some ticks unverified. On a real board the motors stay unpowered.
    """
    guard_output(output, force)
    bag = not more and is_bag(file)
    if (joints or imu) and not bag:
        raise TrundleError(f"{file}: is not a ROS bag, which --joints and --imu are for")
    if bag and (columns or deltas or time_unit):
        raise TrundleError(f"{file}: is a bag; --columns, --deltas and --time-unit are for a CSV")
    if bag and output and file.resolve() in output.resolve().parents:
        raise TrundleError(f"{output}: is inside the bag; choose another place for the output")
    if not bag and (more or file.is_dir() or is_log(file)):
        if columns or deltas or time_unit or fixes or fix_delay or setup.pose:
            raise TrundleError(
                f"{file}: is a log, which holds its own inputs; --columns, --deltas, --time-unit, "
                "--fixes, --fix-delay and --start are for a CSV"
            )
        runs = open_runs([file, *(more or ())])
        if output is not None and len(runs) > 1:
            raise TrundleError(f"-o: takes one run, and these logs hold {len(runs)}")
        return _replay_runs(runs, output, setup, as_json)

    if not file.exists():
        raise TrundleError(f"{file}: no such file")
    if output is None:
        kind = "a bag" if bag else "an encoder CSV"
        raise TrundleError(f"{file}: is not a log; to make one of {kind}, add -o LOG")
    if as_json:
        raise TrundleError(
            "--json: is for replaying a log; use `trundle inspect --json` afterwards"
        )
    settings, pose = setup.settings(), setup.pose
    given: list[Path | GivenFixes] = [*(fixes or ())]
    if bag:
        wheels = read_bag(file, settings.robot, joints, imu)
        given = [
            each if each.is_file() else GivenFixes(*read_bag_fixes(file, each.as_posix()))
            for each in fixes or ()
        ]
    else:
        wheels = read_encoder_csv(file, settings.robot, columns, deltas, time_unit)
    with open_runtime(setup.on) as runtime:
        summary = replay_run(
            wheels, file, output, runtime, settings, fixes=given, fix_delay_s=fix_delay, start=pose
        )
    for line in str(summary).splitlines():
        terminal.say(line)
    return 0


def _replay_runs(
    runs: list[Series], output: Path | None, setup: options.RobotOptions, as_json: bool
) -> int:
    results: list[dict[str, object]] = []
    not_replayed, status = [], 0
    for run in runs:
        files = [str(part.path) for part in run.parts]
        try:
            verdict = _replay_run(run, output, setup)
        except (NoRun, DamagedLog) as error:
            if len(runs) == 1:
                raise
            terminal.warn(error)
            not_replayed.append({"files": files, "cause": str(error)})
            status = max(status, 2 if isinstance(error, DamagedLog) else 1)
            continue
        status = max(status, int(not verdict.identical))
        differences = [asdict(difference) for difference in verdict.in_order()]
        results.append(
            {"identical": verdict.identical, **asdict(verdict)}
            | {"differences": differences, "files": files}
        )
        if not as_json:
            if len(files) > 1 or len(runs) > 1:
                terminal.say(f"{files[0]} to {files[-1]}:" if len(files) > 1 else f"{files[0]}:")
            _show(verdict)
    if as_json:
        several = {"identical": not status, "runs": results, "not_replayed": not_replayed}
        terminal.print_json(results[0] if len(runs) == 1 else several)
    elif len(runs) > 1:
        identical = sum(bool(result["identical"]) for result in results)
        terminal.say(f"Replayed {len(results)} of {len(runs)} runs; {identical} identical.")
    return status if results else 2


def _replay_run(run: Series, output: Path | None, setup: options.RobotOptions) -> Verdict:
    if run.meta.first_tick == 1:
        raise NoRun(f"{run.path}: cannot be replayed, as its recording began in mid-run")
    if run.meta.first_tick and not run.meta.checkpoint:
        raise NoRun(f"{run.path}: cannot be replayed without the file in which its run began")
    config = setup.settings(base=run.config).config() if setup.changes_settings else None
    with ExitStack() as stack:
        partial = None if output is None else stack.enter_context(replacing(output))
        done = stack.enter_context(terminal.progress("Replaying", run.size))
        return verify(run, setup.on, config, partial, done)


def _show(verdict: Verdict) -> None:
    for line in verdict.lines():
        terminal.say(line)
    if verdict.differences:
        terminal.print_table(
            ("field", "first tick", "recorded", "replayed", "largest", "at tick"),
            [
                (d.field, d.tick, d.recorded, d.replayed, d.largest or "", d.largest_tick)
                for d in verdict.in_order()
            ],
            right=range(1, 6),
        )
