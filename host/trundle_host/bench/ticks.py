"""Runs the heats of the firmware's `trundle.bench` on a target."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from trundle.bench.heats import MARK
from trundle_host.common.raw_repl import RawRepl
from trundle_host.errors import TrundleError
from trundle_host.runtimes import SIMULATED
from trundle_host.runtimes.launch import run_source
from trundle_host.runtimes.port import SerialPort
from trundle_host.settings import Settings

LONG = 10  # times the usual route and ring
_HEAT_S = 600

Execute = Callable[[str], str]


def run_heats(on: str, long: bool, done: Callable[[float], None]) -> dict[str, Any]:
    """Always for the reference robot, so that figures from different boards compare."""
    config = Settings().config()
    wired = on == "pico-emu" or on not in SIMULATED
    heats = {
        "trundle": f"trundle({config.values()}, 1, {wired})",
        "baseline": "baseline(1)",
        "lookup_us": f"lookup({config.recent_poses})",
        "long_lookup_us": f"lookup({LONG * config.recent_poses})",
    }
    if long:
        heats["long_route"] = f"trundle({config.values()}, {LONG}, {wired})"
    results: dict[str, Any] = {"recent_poses": config.recent_poses}
    with _target(on) as execute:
        for count, (name, call) in enumerate(heats.items(), 1):
            printed = execute(f"from trundle.bench import heats\nheats.{call}\n")
            results[name] = json.loads(printed.rpartition(MARK)[2].splitlines()[0])
            done(count / len(heats))
    return results


@contextmanager
def _target(on: str) -> Iterator[Execute]:
    if on == "pico-emu":
        from trundle_host.sim.emulator import find_image

        image = find_image()
        from trundle_host.sim.emulator.pico import Pico

        yield Pico(image, Settings(), start_firmware=False).execute
    elif on in SIMULATED:
        yield lambda source: run_source(on, source)
    else:
        with SerialPort(on) as port:
            repl = RawRepl(port.exchange, port.now)
            yield lambda source: _execute(repl, on, source)
            repl.leave()


def _execute(repl: RawRepl, where: str, source: str) -> str:
    try:
        printed, error = repl.execute(source, _HEAT_S)
    except TimeoutError:
        raise TrundleError(f"{where}: no answer; is MicroPython installed on it?") from None
    if error:
        repl.leave()
        raise TrundleError(f"{where}: {error.splitlines()[-1]}; run `trundle flash` first")
    return printed
