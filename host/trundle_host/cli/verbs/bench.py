"""`trundle bench`."""

from typing import Annotated, Any

from typer import Option

from trundle_host.bench.ticks import LONG, run_cases
from trundle_host.cli import options, terminal
from trundle_host.runtimes import SIMULATED
from trundle_host.runtimes.find import usual_runtime

_FIGURES = (
    ("mean tick, µs", "mean_us"),
    ("99.9th percentile, µs", "p999_us"),
    ("worst tick, µs", "worst_us"),
    ("jitter beside garbage, µs", "jitter_us"),
    ("background, % of the time", "background_share"),
    ("allocated per tick, B", "bytes_per_tick"),
    ("RAM after start-up, B", "ram_bytes"),
    ("ticks", "ticks"),
)


def run(
    on: options.On = None,
    long: Annotated[
        bool, Option("--long", help="Drive the tenfold route on a board or the emulator too.")
    ] = False,
    as_json: options.AsJson = False,
) -> None:
    """Time Trundle's whole loop, compiled and interpreted, beside floats and pure pursuit.

    A board must have been flashed. Its motors are told to stand still throughout.
    """
    if on is None:
        on = usual_runtime()
    elif on.lower() in SIMULATED:
        on = on.lower()
    with terminal.progress(f"Timing on {on}", 1) as done:
        results = run_cases(on, long or on in ("cpython", "native", "unix", "wasm"), done)
    if as_json:
        terminal.print_json({"on": on, **results})
    else:
        _print(on, results)


def _figure(result: dict[str, Any], name: str) -> str:
    if name not in result:  # The baseline keeps no time of its own, and has no link.
        return ""
    return f"{100 * result[name]:.1f}" if name == "background_share" else f"{result[name]:,.0f}"


def _print(on: str, results: dict[str, Any]) -> None:
    terminal.say(f"Ran on {on}" + (", in emulated time." if on == "pico-emu" else "."))
    columns = {"baseline": "baseline"}
    if results["trundle"]["compiled"]:
        columns |= {"interpreted": "interpreted", "trundle": "compiled"}
    else:
        columns["trundle"] = "interpreted"
    columns["long_route"] = f"{LONG} × the route"
    shown = [key for key in columns if key in results]
    terminal.print_table(
        ["", *(columns[key] for key in shown)],
        [[label, *(_figure(results[key], name) for key in shown)] for label, name in _FIGURES],
        right=(1, 2, 3, 4),
    )
    for key in (key for key in shown if key != "long_route" and len(results[key]["stages"]) > 1):
        terminal.say()
        terminal.print_table(
            [f"{columns[key]}, by stage", "mean µs", "worst µs"],
            [
                [stage["name"], f"{stage['mean_us']:,.1f}", f"{stage['worst_us']:,}"]
                for stage in results[key]["stages"]
            ],
            right=(1, 2),
        )
    poses = results["recent_poses"]
    terminal.say()
    terminal.say(
        f"A lookup takes {results['lookup_us']:,.1f} µs among {poses:,} poses, "
        f"and {results['long_lookup_us']:,.1f} µs among {LONG * poses:,}."
    )
