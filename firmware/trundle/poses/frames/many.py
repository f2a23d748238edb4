"""Lookups at an array of times, with NumPy on a computer and ulab on a board.

A pose here is seven columns, with one entry for each time. `transform` composes those as it does
single numbers. Times stay whole microseconds throughout, so a lookup fails exactly where a single
one does. ulab has no integers that wide, so a board finds each time's two samples one by one, and
only the interpolation and the composition are array work there.
"""

from trundle.compat import ON_MICROPYTHON, TYPE_CHECKING
from trundle.fixed import MICRO, ONE_Q
from trundle.poses import times, transform
from trundle.poses.columns import FLOAT, np
from trundle.poses.moving import WIDTH, Moving
from trundle.poses.pose import INTERPOLATED

if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from trundle.poses.sources import Source

_NO_TURN = [0, 0, 0, 0, 0, 0, ONE_Q]  # A placeholder for the samples of a lookup that fails.


class Lookups:
    """The poses at many times. A row that was not found is NaN.

    position_m       an array with a row of x, y, z for each time
    quaternion_xyzw  an array with a row of four for each time
    found            an array that is true where there is a pose
    """

    def __init__(self, pose: "Sequence[Any]", found: "Any") -> None:
        self.found = found
        self.position_m = _side_by_side(pose[:3], found)
        self.quaternion_xyzw = _side_by_side(pose[3:], found)

    def __len__(self) -> int:
        return len(self.found)


def look_up(way: "Sequence[Sequence[Source]] | None", times_s: "Any") -> Lookups:
    """`way` has the sources above each of the two frames, or is None if nothing joins them."""
    times_us = _microseconds(times_s)
    found = np.full(len(times_us), 0 if way is None else 1, dtype=FLOAT)
    if way is None or not len(times_us):
        return Lookups(transform.IDENTITY, found > 0)
    ends = []
    for sources in way:
        total = None
        for source in sources:
            pose, has_pose = _poses(source, times_us)
            found = found * has_pose
            total = pose if total is None else transform.compose(pose, total)
        ends.append(total)
    pose = ends[0] or transform.IDENTITY
    if ends[1]:
        pose = transform.seen_from(ends[1], pose)
    return Lookups(pose, found > 0)


def _side_by_side(columns: "Sequence[Any]", found: "Any") -> "Any":
    table = np.zeros((len(found), len(columns)))
    if len(found):
        blank = np.zeros(len(found))
        blank[found == 0] = np.nan
        for index, column in enumerate(columns):
            table[:, index] = blank + column
    return table


def _microseconds(times_s: "Any") -> "Any":
    """As `times.microseconds` for each: a list on a board, and an array of int64 on a computer."""
    if isinstance(times_s, (str, int, float)):
        raise ValueError("times_s must be a list or an array of times; `lookup` takes a single one")
    if ON_MICROPYTHON:
        return [times.microseconds(t_s) for t_s in times_s]
    if not isinstance(times_s, np.ndarray):
        times_s = list(times_s)
        if all(isinstance(t_s, (int, float)) for t_s in times_s):
            times_s = np.array(times_s)
    is_plain = isinstance(times_s, np.ndarray) and times_s.dtype in (np.float64, np.int64)
    if is_plain and times_s.ndim == 1 and (abs(times_s) < times.FURTHEST_S).all():
        whole_s = np.floor(times_s)
        rest_us = np.rint((times_s - whole_s) * MICRO)
        return whole_s.astype(np.int64) * MICRO + rest_us.astype(np.int64)
    each = (t_s.tolist() if isinstance(t_s, np.ndarray) else t_s for t_s in times_s)
    return np.array([times.microseconds(t_s) for t_s in each], dtype=np.int64)


def _poses(source: "Source", times_us: "Any") -> "tuple[Any, Any]":
    """The pose of a frame in its parent at each time, and whether it has one."""
    if source.fixed:
        pose = source.at(int(times_us[0]))[1]
        return pose or transform.IDENTITY, 0 if pose is None else 1
    if isinstance(source, Moving):
        spans = _spans_one_by_one if ON_MICROPYTHON else _spans_at_once
        start, end, share, in_trail, found = spans(source, times_us)
        return _blend(start, end, share, in_trail), found
    table = np.zeros((len(times_us), 8))
    for index, time_us in enumerate(times_us):
        pose = source.at(int(time_us))[1]
        table[index] = np.array(list(pose or transform.IDENTITY) + [int(pose is not None)])  # noqa: RUF005
    return [table[:, part] for part in range(7)], table[:, 7]


def _spans_one_by_one(store: Moving, times_us: "Sequence[int]") -> "tuple[Any, ...]":
    """For each time: the words of the two samples, how far between them it is, and two flags."""
    table = np.zeros((len(times_us), 17))
    for index, time_us in enumerate(times_us):
        status, before, after = store.span(time_us)
        if before is None or after is None or status > INTERPOLATED:
            row = _NO_TURN + _NO_TURN + [0, 0, 0]
            table[index] = np.array(row)
        else:
            share = (time_us - before[0]) / (after[0] - before[0] or 1)
            table[index] = np.array(before[1] + after[1] + [share, int(after[2] is not None), 1])
    columns = [table[:, part] for part in range(17)]
    return columns[:7], columns[7:14], columns[14], columns[15] > 0, columns[16]


def _spans_at_once(store: Moving, times_us: "Any") -> "tuple[Any, ...]":
    """The same with NumPy, from a table of the samples that lie around these times."""
    from_us, to_us = int(times_us.min()), int(times_us.max())
    ring = store.ring
    records = np.frombuffer(ring.words, np.int32).reshape(-1, WIDTH)
    indices = np.arange(max(store.rank(from_us) - 1, 0), min(store.rank(to_us) + 1, ring.count))
    if not len(indices):  # Key frames are only ever kept behind a recent pose.
        nothing = np.zeros(len(times_us))
        return _NO_TURN, _NO_TURN, nothing, nothing > 0, nothing
    places = (ring.slot(0) // WIDTH + indices) % ring.capacity
    recent_us = times.from_ring(records[places, 0], records[places, 1].astype(np.int64))
    keys = [[key[0]] + key[1] + [bool(key[2])] for key in store.key_rows(from_us, to_us)]
    key_table = np.array(keys, np.int64).reshape(-1, 9).T
    sample_us = np.concatenate((key_table[0], recent_us))

    def words_of(samples: "Any") -> "Any":
        taken = records.take(places[np.maximum(samples - len(keys), 0)], axis=0).T.astype(
            FLOAT, "C"
        )
        words = np.concatenate((taken[2:8:2] * MICRO + taken[3:8:2], taken[8:]))
        is_key = samples < len(keys)
        words[:, is_key] = key_table[1:8, samples[is_key]]
        return words

    after_gap = np.zeros(len(sample_us), bool)
    if store.gap_us is not None:
        after_gap[1:] = np.diff(sample_us) > store.gap_us
    after_gap[: len(keys)] = key_table[8]

    after = np.minimum(np.searchsorted(sample_us, times_us), len(sample_us) - 1)
    is_exact = sample_us[after] == times_us
    is_between = (after > 0) & (times_us < sample_us[after]) & ~after_gap[after]
    before = after - is_between
    past_us = (times_us - sample_us[before]) * is_between
    share = past_us / np.maximum(sample_us[after] - sample_us[before], 1)
    return words_of(before), words_of(after), share, after < len(keys), is_exact | is_between


def _blend(start: "Any", end: "Any", share: "Any", in_trail: "Any") -> "list[Any]":
    """`transform.blend` on columns of words, or `transform.mix` where they are key frames."""
    position = [(start[axis] + share * (end[axis] - start[axis])) / MICRO for axis in range(3)]
    start_length, end_length = _length(start), _length(end)
    cosine = _dot(start, end) / (start_length * end_length)
    angle = np.arctan2(np.sqrt(np.maximum(1 - cosine * cosine, 0)), abs(cosine))
    is_chord = abs(cosine) >= transform.NEARLY_PARALLEL
    rest = 1 - share
    start_weight = _where(is_chord, rest, np.sin(rest * angle)) / start_length
    end_weight = _where(is_chord, share, np.sin(share * angle)) / end_length
    end_weight = _where(cosine < 0, -end_weight, end_weight)
    start_weight = _where(in_trail, rest, start_weight)
    end_weight = _where(in_trail, share, end_weight)
    pose = position + [start_weight * start[part] + end_weight * end[part] for part in range(3, 7)]
    length = _length(pose)
    return position + [part / length for part in pose[3:]]


def _where(condition: "Any", chosen: "Any", other: "Any") -> "Any":
    """As NumPy's `where`, for finite numbers. ulab's own crashes in WebAssembly."""
    weight = condition * 1.0
    return weight * chosen + (1 - weight) * other


def _dot(a: "Any", b: "Any") -> "Any":
    """The dot product of two poses' quaternions."""
    return a[3] * b[3] + a[4] * b[4] + a[5] * b[5] + a[6] * b[6]


def _length(pose: "Any") -> "Any":
    return np.sqrt(_dot(pose, pose))
