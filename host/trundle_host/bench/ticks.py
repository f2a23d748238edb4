"""Runs the cases of the firmware's `trundle.bench` on a target."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from trundle.bench.cases import MARK
from trundle.link import wire
from trundle_host.board.deploy.bundle import LIBRARY, MAIN, bench_files, bundle, load_board
from trundle_host.common import feedback
from trundle_host.common.raw_repl import RawRepl
from trundle_host.errors import TrundleError
from trundle_host.runtimes import SIMULATED
from trundle_host.runtimes.launch import run_source
from trundle_host.runtimes.port import SerialPort
from trundle_host.settings import Settings, load_settings
from trundle_host.settings.sources import config_file
from trundle_host.wire.channel import unseal

LONG = 10  # times the usual route and ring

_GYRO = "gyro.driver=bno085"
_SMALL_RINGS = ("history.recent_poses=64", "history.trail_bytes=2048", "loop.queue_nodes=8")
_CASE_S = 600
_SLICE_US = 1000
_PIECE_BYTES = 128  # a raw REPL has no flow control
_END = bytes([wire.END])
_HOST_HEADS = [bytes([wire.VERSION << 4 | kind]) for kind in range(wire.DATA)]
_FOLDER = f"{LIBRARY}/bench"

# On this computer, the module that `trundle flash` would have written.
_NATIVE = """
import sys, types
from trundle_host.board.compiler import build, firmware, host
stages = host.load(build.build_tick(build.HOST, firmware.Options("trundle")))
sys.modules["trundle.compiled"] = types.SimpleNamespace(LoopStages=stages)
sys.modules.pop("trundle.loop", None)
"""
_REMOVE = f"""
import os
for name in os.listdir({_FOLDER!r}):
    os.remove({_FOLDER!r} + "/" + name)
os.rmdir({_FOLDER!r})
"""

Execute = Callable[[str], str]
Exchange = Callable[[bytes], bytes]


def run_cases(on: str, long: bool, done: Callable[[float], None]) -> dict[str, Any]:
    """Always for the reference robot with a gyro, so that figures from different boards compare.

    on    a simulated runtime, or the port of a board that has been flashed
    long  drives the tenfold route too
    done  is called with the share of the cases that have run
    """
    settings = load_settings(None, [_GYRO])
    config = settings.config()
    file = None if on == "pico-emu" or on not in SIMULATED else config_file(settings)
    # A Pico has no room for the bytecode, the benchmark, and the usual rings and queue.
    small = load_settings(None, [_GYRO, *_SMALL_RINGS]).config() if file is None else config
    calls = {
        "trundle": f"trundle({config.values()}, 1, {file!r}, False)",
        "interpreted": f"trundle({small.values()}, 1, {file!r}, True)",
        "baseline": "baseline(1)",
        "lookup_us": f"lookup({config.recent_poses})",
        "long_lookup_us": f"lookup({LONG * config.recent_poses})",
        "long_route": f"trundle({config.values()}, {LONG}, {file!r}, False)",
    }
    names = [name for name in calls if long or name != "long_route"]
    results: dict[str, Any] = {"recent_poses": config.recent_poses}
    with _target(on, settings) as execute:
        for count, name in enumerate(names, 1):
            if name == "interpreted" and not results.get("trundle", {}).get("compiled", True):
                results[name] = results["trundle"]
            else:
                try:
                    printed = execute(f"from trundle.bench import cases\ncases.{calls[name]}\n")
                    results[name] = json.loads(printed.rpartition(MARK)[2].splitlines()[0])
                except TrundleError as error:
                    if name != "interpreted" or "MemoryError" not in str(error):
                        raise
                    feedback.warn(f"{on}: has no room for the interpreted tick, so it is left out")
            done(count / len(names))
    return results


@contextmanager
def _target(on: str, settings: Settings) -> Iterator[Execute]:
    if on == "pico-emu":
        from trundle_host.sim.emulator import find_image

        image = find_image()
        from trundle_host.sim.emulator.pico import Pico

        files = bundle(load_board("pico"), "armv6m", settings) | bench_files()
        del files[MAIN]
        pico = Pico(image, settings, files=files)
        exchange = _echoing(lambda data: pico.exchange(data, _SLICE_US))
        repl = RawRepl(exchange, lambda: pico.chip.time_us / 1e6)
        yield lambda source: _execute(repl, on, source)
    elif on == "native":
        yield lambda source: run_source("cpython", _NATIVE + source)
    elif on in SIMULATED:
        yield lambda source: run_source(on, source)
    else:
        with SerialPort(on) as port:
            repl = RawRepl(_echoing(port.exchange), port.now)
            try:
                _execute(repl, on, _upload())
                try:
                    yield lambda source: _execute(repl, on, source)
                finally:
                    _execute(repl, on, _REMOVE)
            finally:
                repl.leave()


def _upload() -> str:
    lines = ["import os, trundle", f"try: os.mkdir({_FOLDER!r})", "except OSError: pass"]
    for path, data in bench_files().items():
        lines.append(f"with open({path!r}, 'wb') as file: file.write({data!r})")
    return "\n".join(lines)


def _echoing(exchange: Exchange) -> Exchange:
    """The board plays the host too, and writes the host's frames out. This sends them back."""
    partial = b""

    def echoing(data: bytes) -> bytes:
        nonlocal partial
        pieces = [data[at : at + _PIECE_BYTES] for at in range(0, len(data) or 1, _PIECE_BYTES)]
        heard = b""
        while pieces:
            more = exchange(pieces.pop(0))
            heard += more
            *frames, partial = (partial + more).split(_END)
            if ours := [_END + frame + _END for frame in frames if _is_from_host(frame)]:
                pieces.append(b"".join(ours))
        return heard

    return echoing


def _is_from_host(frame: bytes) -> bool:
    return frame[:1] in _HOST_HEADS and bool(unseal(frame))


def _execute(repl: RawRepl, where: str, source: str) -> str:
    try:
        printed, error = repl.execute(source, _CASE_S)
    except TimeoutError:
        raise TrundleError(f"{where}: no answer; is MicroPython installed on it?") from None
    if error:
        cause = error.splitlines()[-1]
        hint = "; run `trundle flash` first" if cause.startswith(("Import", "Config")) else ""
        raise TrundleError(f"{where}: {cause}{hint}")
    return printed
