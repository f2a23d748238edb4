"""Whether the firmware fits a board's heap, found by starting it there without running a tick."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from trundle_host.common import feedback
from trundle_host.errors import TrundleError
from trundle_host.settings import RINGS, Settings

SPARE_BYTES = 8192  # for code that is loaded when it is first used
PROGRAM_BYTES = 24_576  # for a small program on the board, if a shorter history makes the room
_SMALLEST = {"recent_poses": 64, "trail_bytes": 2048}
_SHORTEST_QUEUE = {"queue_nodes": 8}  # the last resort, as it slows a robot on a dense route
_POSE_BYTES = 20

_SCRIPT = """
import gc, json
gc.collect()
heap = gc.mem_free()
scope = {{"__name__": "trial"}}
try:
    with open({main!r}) as file:
        exec(file.read(), scope)
    loop = scope["loop"]
    loop.close(None)
    error = loop.failure
    if not error:
        # Each run builds a core in the room that the one before it leaves.
        loop.rebuild_again()
except Exception as raised:
    error = raised
if error:
    scope = loop = None
gc.collect()
free = None if isinstance(error, MemoryError) else gc.mem_free()
print()
print(json.dumps([heap, free, repr(error) if error and free else None]))
"""


@dataclass(frozen=True)
class Trial:
    heap_bytes: int  # free before the firmware was loaded
    free_bytes: int | None  # and with it running; None if it ran out
    error: str | None  # any other reason why it did not start

    @property
    def fits(self) -> bool:
        return self.free_bytes is not None and self.free_bytes >= SPARE_BYTES


def start_on(execute: Callable[[str], str], main: str) -> Trial:
    """`main` is the start-up file's path on the board, whose heap should be fresh."""
    return Trial(*json.loads(execute(_SCRIPT.format(main=main)).splitlines()[-1]))


def fit_rings(start_with: Callable[[Settings], Trial], settings: Settings, port: str) -> Settings:
    """These settings, with the rings that they leave to Trundle halved until the firmware fits."""
    unset_history = [key for key in _SMALLEST if key in settings.unset_rings()]
    for tried in _ever_smaller(settings):
        trial = start_with(tried)
        if trial.error:
            raise TrundleError(f"{port}: the firmware does not start: {trial.error}")
        can_shrink = any(getattr(tried.config(), key) > _SMALLEST[key] for key in unset_history)
        if (trial.free_bytes or 0) >= (PROGRAM_BYTES if can_shrink else SPARE_BYTES):
            free_kb, heap_kb = _kb(trial.free_bytes or 0), _kb(trial.heap_bytes)
            feedback.say(f"The firmware leaves {free_kb} of the heap's {heap_kb} free.")
            if tried is not settings:
                feedback.warn(f"To fit, the rings are shorter than usual: {_rings(tried)}.")
            return tried

    smallest = _with_rings(tried, _SMALLEST)
    if _ring_bytes(smallest) < _ring_bytes(tried):
        trial = start_with(smallest)
        if trial.fits:
            room = ((trial.free_bytes or 0) - SPARE_BYTES) + _ring_bytes(smallest)
            raise TrundleError(
                f"{port}: with {_rings(tried)} the history needs {_kb(_ring_bytes(tried))}, but "
                f"may have at most {_kb(room)} of the heap's {_kb(trial.heap_bytes)}; shorten it"
            )
    outcome = "runs out" if trial.free_bytes is None else f"leaves {_kb(trial.free_bytes)}"
    raise TrundleError(
        f"{port}: the firmware does not fit: of a heap of {_kb(trial.heap_bytes)} it {outcome} "
        f"even with the smallest history, and {_kb(SPARE_BYTES)} must stay free; "
        "lower loop.queue_nodes, or use a board with more RAM (on an ESP32, PSRAM)"
    )


def _ever_smaller(settings: Settings) -> Iterator[Settings]:
    yield settings
    unset = settings.unset_rings()
    for least in (_SMALLEST, _SHORTEST_QUEUE):
        sizes = {key: getattr(settings.config(), key) for key in least if key in unset}
        while any(size > least[key] for key, size in sizes.items()):
            sizes = {key: max(size // 2, least[key]) for key, size in sizes.items()}
            settings = _with_rings(settings, sizes)
            yield settings


def _with_rings(settings: Settings, sizes: dict[str, int]) -> Settings:
    for key, size in sizes.items():
        section = getattr(settings, RINGS[key]).model_copy(update={key: size})
        settings = settings.model_copy(update={RINGS[key]: section})
    return settings


def _ring_bytes(settings: Settings) -> int:
    return _POSE_BYTES * settings.history.recent_poses + settings.history.trail_bytes


def _rings(settings: Settings) -> str:
    config = settings.config()
    return ", ".join(f"{section}.{key} = {getattr(config, key)}" for key, section in RINGS.items())


def _kb(size_bytes: int) -> str:
    return f"{size_bytes // 1024:,} KB"
