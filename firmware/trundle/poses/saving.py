"""Saves and loads a `History`, with its trail, or a `Track`. It allocates, so only at rest.

It reads the trail's own fields from here, so that a robot that saves nothing loads no code for it.
"""

from trundle.compat import TYPE_CHECKING
from trundle.poses import archive
from trundle.poses.history import History
from trundle.poses.track import Track
from trundle.poses.trail import BLOCK_BYTES, STEPS, Trail

if TYPE_CHECKING:
    from trundle.poses.archive import Reader, Writer

_MOST = 1 << 24


def save(path: object, store: "History | Track") -> None:
    """Write `store` to the file at `path`, which is replaced only once the new one is whole."""
    if isinstance(store, History):
        archive.write(path, "History", lambda writer: _write_history(writer, store))
    else:
        archive.write(path, "Track", lambda writer: _write_track(writer, store))


def load(path: object) -> "History | Track":
    """What was saved at `path`, ready for more pushes. Raises ValueError for a damaged file."""
    return archive.read(path, {"History": _read_history, "Track": _read_track})


def _bounded(count: int) -> int:
    if not 0 <= count <= _MOST:
        raise ValueError(f"a size must be from 0 to {_MOST}, not {count}")
    return count


def _write_track(writer: "Writer", track: Track) -> None:
    writer.text(track.name)
    writer.integers((track.capacity, track.gap_us))
    writer.records(track)


def _read_track(reader: "Reader") -> "History | Track":
    name = reader.text()
    capacity, gap_us = reader.integers()
    track = Track(name, _bounded(capacity), gap_us)
    reader.records(track)
    return track


def _write_history(writer: "Writer", history: History) -> None:
    trail = history.trail
    writer.integers((history.capacity, history.gap_us, 0 if trail is None else trail.capacity))
    writer.records(history)
    if trail is not None:
        writer.records(trail)
        for index in range(trail.count):
            first = trail.slot(index) // trail.width * STEPS
            writer.integers(trail._steps[first : first + STEPS])
        writer.integers(trail.line)
        writer.integers((int(trail._standing), trail._floor_us, trail._floor_lap))


def _read_history(reader: "Reader") -> "History | Track":
    capacity, gap_us, blocks = reader.integers()
    history = History(_bounded(capacity), gap_us)
    reader.records(history)
    if blocks:
        history.trail = trail = Trail(_bounded(blocks * BLOCK_BYTES))
        reader.records(trail)
        for index in range(trail.count):
            _check_block(trail, trail.slot(index))
            reader.fill(trail._steps, trail.slot(index) // trail.width * STEPS, STEPS)
        reader.fill(trail.line, 0, len(trail.line))
        standing, trail._floor_us, trail._floor_lap = reader.integers()
        trail._standing = bool(standing)
    return history


def _check_block(trail: Trail, slot: int) -> None:
    """Refuse a damaged block, because on a board a lookup reads it with no bounds check."""
    frames = STEPS // 3 + 1
    times = slot + trail.width - frames
    if not 1 <= trail.words[times - 1] <= frames or trail.words[times] >> 1:
        raise ValueError("it was not written by Trundle")
