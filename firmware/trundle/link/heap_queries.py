"""The answers of `queries` that need the heap. Imported only when one is asked for.

Each gives a lookup's status and the body of its reply, or None for a malformed request. One that
needs ulab on a board without it raises ImportError.
"""

from trundle.codes import UNSET
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import LARGEST, MICRO
from trundle.link.query_codes import (
    HEAD,
    MEASURE,
    MOST_TRACK_POSES,
    MOST_WORDS,
    OPEN,
    RESAMPLE,
    SET_RELATIVE,
)
from trundle.poses.pose import EXACT, INTERPOLATED

if TYPE_CHECKING:
    from collections.abc import Sequence

    from trundle.estimate.estimator import Estimator
    from trundle.poses.history import History
    from trundle.poses.ring import Ring
    from trundle.poses.track import Track

    Answer = tuple[int, list[int]] | None

MOST_TRACKS = const(8)


def answer(estimator: "Estimator", request: "Sequence[int]", length: int) -> "Answer":
    code = request[0]
    words = [request[at] for at in range(1, length)]
    if code == OPEN:
        return open_track(estimator.tracks, words)
    if code == MEASURE:
        return measure(estimator.history, words)
    if code == RESAMPLE:
        return resample(estimator.history, words)
    if code == SET_RELATIVE:
        return set_relative(estimator.tracks, words)
    return fit_drift(estimator.drift.fixes)


def open_track(tracks: "list[Track]", words: "Sequence[int]") -> "Answer":
    from trundle.poses.track import Track

    capacity, gap_us = words[0], words[1]
    spelled = bytes(word >> shift & 0xFF for word in words[2:] for shift in (0, 8, 16))
    try:
        name = spelled.rstrip(b"\0").decode()
    except UnicodeError:
        return None
    for number, track in enumerate(tracks):
        if track.name == name:
            return EXACT, [number]
    if not name or not 0 < capacity <= MOST_TRACK_POSES or gap_us < 0:
        return None
    if len(tracks) >= MOST_TRACKS:
        raise MemoryError
    tracks.append(Track(name, capacity, gap_us))
    return EXACT, [len(tracks) - 1]


def set_relative(tracks: "list[Track]", words: "Sequence[int]") -> "Answer":
    if not 0 <= words[0] < len(tracks):
        return None
    tracks[words[0]].relative = words[1] != 0
    return EXACT, []


def fit_drift(fixes: "Ring") -> "Answer":
    from trundle.poses import analysis

    return EXACT, [UNSET if part is None else _micro(part) for part in analysis.fit_drift(fixes)]


def measure(history: "History", words: "Sequence[int]") -> "Answer":
    from trundle.poses.analysis import Piece

    piece = Piece(history, *words)
    if piece.status > INTERPOLATED:
        return piece.status, []
    return EXACT, [piece.span_us, _micro(piece.length_m()), _micro(piece.top_speed_m_s())]


def resample(history: "History", words: "Sequence[int]") -> "Answer":
    from trundle.poses.analysis import Piece

    from_us, from_lap, step_us, count = words
    if step_us <= 0 or count <= 0:
        return None
    count = min(count, (MOST_WORDS - HEAD) // 3, 1 + LARGEST // step_us)
    to_us = (from_us - LARGEST - 1 + (count - 1) * step_us) & LARGEST
    piece = Piece(history, from_us, from_lap, to_us, from_lap + (to_us < from_us))
    if piece.status > INTERPOLATED:  # a later request reports what is wrong further on
        piece = Piece(history, from_us, from_lap, from_us, from_lap)
    if piece.status > INTERPOLATED:
        return piece.status, []
    return EXACT, [word for pose in piece.resample(step_us, count) for word in pose]


def _micro(value: float) -> int:
    return max(1 - LARGEST, min(round(value * MICRO), LARGEST))
