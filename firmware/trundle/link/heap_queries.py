"""The requests of `queries` that need the heap. Imported only when one comes."""

from trundle.codes import UNSET
from trundle.compat import TYPE_CHECKING, const
from trundle.fixed import LARGEST, MICRO
from trundle.link import queries
from trundle.poses.pose import INTERPOLATED

if TYPE_CHECKING:
    from array import array

    from trundle.poses.estimator import Estimator

MOST_TRACKS = const(8)


def answer(estimator: "Estimator", request: "array[int]") -> "tuple[int, list[int]]":
    """A status, and the body of the reply."""
    code = request[0]
    if code == queries.OPEN:
        return _open_track(estimator, request)
    try:
        from trundle.poses import analysis
    except ImportError:
        return queries.NO_ULAB, []
    if code == queries.FIT_DRIFT:
        fit = analysis.fit_drift(estimator.drift.fixes)
        return queries.OK, [UNSET if part is None else _micro(part) for part in fit]

    from_us, from_lap = request[1], request[2]
    if code == queries.MEASURE:
        piece = analysis.Piece(estimator.history, from_us, from_lap, request[3], request[4])
        if piece.status > INTERPOLATED:
            return piece.status, []
        return queries.OK, [piece.span_us, _micro(piece.length_m()), _micro(piece.top_speed_m_s())]

    step_us = request[3]
    if step_us <= 0 or request[4] <= 0:
        return queries.MALFORMED, []
    count = min(request[4], (queries.MOST_WORDS - queries.HEAD) // 3, 1 + LARGEST // step_us)
    to_us = (from_us - LARGEST - 1 + (count - 1) * step_us) & LARGEST
    piece = analysis.Piece(
        estimator.history, from_us, from_lap, to_us, from_lap + (to_us < from_us)
    )
    if piece.status > INTERPOLATED:  # what follows the first time is the next request's affair
        piece = analysis.Piece(estimator.history, from_us, from_lap, from_us, from_lap)
    if piece.status > INTERPOLATED:
        return piece.status, []
    return queries.OK, [word for pose in piece.resample(step_us, count) for word in pose]


def _open_track(estimator: "Estimator", request: "array[int]") -> "tuple[int, list[int]]":
    from trundle.poses.track import Track

    capacity, gap_us = request[1], request[2]
    spelled = bytes(
        request[3 + at // 3] >> 8 * (at % 3) & 255 for at in range(3 * queries.NAME_WORDS)
    )
    try:
        name = spelled.rstrip(b"\0").decode()
    except UnicodeError:
        return queries.MALFORMED, []
    tracks = estimator.tracks
    for number, track in enumerate(tracks):
        if track.name == name:
            return queries.OK, [number]
    if not name or not 0 < capacity <= queries.MOST_TRACK_POSES or gap_us < 0:
        return queries.MALFORMED, []
    if len(tracks) >= MOST_TRACKS:
        return queries.NO_ROOM, []
    tracks.append(Track(name, capacity, gap_us))
    return queries.OK, [len(tracks) - 1]


def _micro(value: float) -> int:
    return max(1 - LARGEST, min(round(value * MICRO), LARGEST))
