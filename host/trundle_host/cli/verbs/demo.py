"""`trundle demo`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from trundle_host.analysis.check import check_log
from trundle_host.analysis.planning.plan import plan_route
from trundle_host.analysis.replay.verify import verify
from trundle_host.cli import options, tables, terminal
from trundle_host.common.file_uses import one_command
from trundle_host.driving.simulation import simulate
from trundle_host.errors import TrundleError
from trundle_host.files.outputs import guard_output
from trundle_host.files.readers.maps import read_map
from trundle_host.files.readers.routes import read_route
from trundle_host.log import open_log
from trundle_host.runtimes import SIMULATED
from trundle_host.runtimes.find import find_unix, find_wasm, has_terminals
from trundle_host.settings import load_settings
from trundle_host.settings.sources import EXAMPLES
from trundle_host.ui.report.of_log import LogReport

FLAWS = (
    "sim.diameter_left_m=0.0997",
    *("gyro.driver=mpu6050", "sim.gyro_noise_dps_rthz=0.005", "sim.gyro_bias_dps=0.05"),
    *("sim.fix_rate_hz=10", "sim.fix_delay_s=0.1", "sim.fix_sigma_m=0.02", "sim.fix_sigma_deg=1"),
)


def run(
    on: options.On = None,
    folder: Annotated[
        Path, Option("--output", "-o", metavar="FOLDER", help="Where its files go.")
    ] = Path("trundle-demo"),
) -> int:
    """Plan an example route, drive it in simulation, replay it, check it and write a report.

    It needs no hardware, and uses real MicroPython where that is installed.
    """
    if on is not None and on.lower() not in SIMULATED:
        raise TrundleError(f"--on {on}: the demo runs on {', '.join(SIMULATED)}")
    folder.mkdir(parents=True, exist_ok=True)
    log, page = folder / "run.mcap", folder / "report.html"
    with one_command():  # The later steps read this log, which must not count as a clash.
        for out in (log, page):
            guard_output(out)
    nodes, floor = read_route(EXAMPLES / "route.json").nodes, read_map(EXAMPLES / "map.yaml")
    settings = load_settings(None, FLAWS)

    _step("1. Plan, on a map")
    tables.print_plan(plan_route(nodes, settings, floor=floor))

    _step("\n2. Drive a simulated robot with a worn tyre, a gyro, and late, noisy fixes")
    if on is None:
        on = "unix" if find_unix() else "wasm" if find_wasm() else "cpython"
        if on == "cpython" or not has_terminals():
            on = "cpython"
            terminal.say("MicroPython is not available, so the same firmware runs on CPython.")
    with terminal.progress("Driving"):
        outcome = simulate(nodes, settings, log, on=on, title="Demo: dock to packing", floor=floor)
    terminal.say(outcome)

    _step("\n3. Replay the log's inputs, and compare every output")
    replayed = verify(open_log(log), "cpython")
    for line in replayed.lines():
        terminal.say(line)

    _step("\n4. Check")
    report = LogReport()
    review = check_log(log, watch=report.watch)
    tables.print_results([result for result in review.results if result.status != "not checked"])
    tables.print_verdict(review.results)

    _step("\n5. Report")
    report.write(review, page)
    terminal.say(f"Open {page.resolve().as_uri()}")
    _offer_examples(folder)
    return 0 if replayed.identical and review.passed else 1


def _step(title: str) -> None:
    terminal.console.print(title, style="bold blue")


def _offer_examples(folder: Path) -> None:
    """Copies to edit. Those of an earlier demo may have been edited already, and are kept."""
    route, robot = folder / "route.json", folder / "robot.toml"
    for copy in (route, robot, folder / "map.yaml", folder / "map.png"):
        if not copy.exists():
            copy.write_bytes((EXAMPLES / copy.name).read_bytes())
    words = ("trundle", "sim", route, "--robot", robot, "-o", folder / "mine.mcap")
    terminal.say(f"Then edit the route or the robot, and try: {shlex.join(map(str, words))}")
