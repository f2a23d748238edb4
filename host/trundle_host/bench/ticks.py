"""Runs the heats of the firmware's `trundle.bench` on a target."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from trundle.bench.heats import MARK
from trundle_host.errors import TrundleError
from trundle_host.runtimes import SIMULATED
from trundle_host.runtimes.launch import run_source
from trundle_host.runtimes.port import SerialPort
from trundle_host.settings import Settings

LONG = 10  # times the usual route and ring
_PROMPT = b"raw REPL; CTRL-B to exit\r\n>"
_PROMPT_S = 5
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
        from trundle_host.emulator import find_image

        image = find_image()
        from trundle_host.emulator.pico import Pico

        yield Pico(image, Settings(), start_firmware=False).execute
    elif on in SIMULATED:
        yield lambda source: run_source(on, source)
    else:
        with SerialPort(on) as port:
            _converse(port, b"\r\x03\x03", b"", 0)
            _converse(port, b"\r\x01", _PROMPT, _PROMPT_S)
            yield lambda source: _execute(port, source)
            port.exchange(b"\x02\x04")  # leave the raw REPL, and start the firmware again


def _execute(port: SerialPort, source: str) -> str:
    """Not through mpremote, which would take a byte of the telemetry for the end of the output."""
    _converse(port, b"\x04", _PROMPT, _PROMPT_S)
    printed = _converse(port, source.encode() + b"\x04", b"\x04>", _HEAT_S).decode("latin-1")
    if MARK not in printed:
        why = printed.strip("\x04>\r\n").splitlines()[-1]
        raise TrundleError(f"{port.where}: {why}; run `trundle flash` first")
    return printed


def _converse(port: SerialPort, data: bytes, ending: bytes, timeout_s: float) -> bytes:
    deadline_s = time.monotonic() + timeout_s
    reply = bytearray(port.exchange(data))
    # Telemetry may hold any ending, but goes on at once.
    while (more := port.exchange(b"")) or not reply.endswith(ending):
        reply += more
        if not more and time.monotonic() > deadline_s:
            raise TrundleError(f"{port.where}: no answer; is MicroPython installed on it?")
    return bytes(reply)
