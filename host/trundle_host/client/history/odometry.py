"""The robot's own history on the board: its dump, its drift and the array work on it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from trundle.link import query_codes
from trundle.poses.frames import Frames
from trundle.poses.pose import INTERPOLATED, STATUS_NAMES
from trundle.poses.pose import Pose as BoardPose
from trundle_host.analysis.lookup import LAP_US, Lookup
from trundle_host.client.history.queries import Queryable, QueryClient
from trundle_host.client.history.sources import Correction, OnBoard
from trundle_host.client.history.stores import LONG_AGO_S, POSE_WORDS, BoardTrack, Store
from trundle_host.errors import TrundleError
from trundle_host.model.entries import drift_names
from trundle_host.model.route import Pose
from trundle_host.model.units import from_micro

_ON_THE_MAP = ("map", "odom")
_KEY_FRAME_WORDS = 6


@dataclass(frozen=True)
class DriftEstimate:
    """The running estimate, which the board keeps in integers."""

    m_per_m: float
    rad_per_turn: float
    warnings: tuple[str, ...]


@dataclass(frozen=True)
class DriftFit:
    """The fixes less odometry, by least squares. None where the stored fixes cannot tell."""

    m_per_m: float | None
    rad_per_m: float | None
    rad_per_turn: float | None


@dataclass(frozen=True)
class Travel:
    length_m: float
    mean_speed_m_s: float
    top_speed_m_s: float


class BoardHistory(Store):
    """The robot's odometry: its recent poses, and the trail behind them."""

    def __init__(self, link: Queryable) -> None:
        super().__init__(QueryClient(link), query_codes.ODOMETRY)
        self._in_frames: set[str] = set()

    @cached_property
    def frames(self) -> Frames:
        """The tree `map`, `odom`, `base_link`, and each track that was given a parent.

        Its lookups ask the board. Frames that you add to it stay on this computer.
        """
        frames = Frames()
        frames.hang("odom", "map", Correction(self.poses_now))
        frames.hang("base_link", "odom", OnBoard(self))
        return frames

    def oldest(self) -> Lookup:
        frame = next(self._key_frames(), None)
        return self.get(0) if frame is None else frame

    def dump(self) -> list[Lookup]:
        """All that is held: the recent poses, and key frames (`interpolated`) where they end."""
        gap_s = self.gap_s
        recent = self.between()  # first, as these are soonest overwritten
        times_s = [pose.t_s or 0.0 for pose in recent]
        covered = [(a, b) for a, b in pairwise(times_s) if b - a <= gap_s]
        covered += zip(times_s, times_s, strict=True)
        frames = [
            frame
            for frame in self._key_frames()
            if not any(first <= (frame.t_s or 0.0) <= last for first, last in covered)
        ]
        return sorted(frames + recent, key=lambda pose: pose.t_s or 0.0)

    def poses_now(self) -> tuple[Pose, Pose]:
        """The robot in the odometry frame and on the map, at one tick."""
        words = self._client.ask(query_codes.SUMMARY)[1]
        return self._planar(words[:3]), self._planar(words[3:6])

    def drift(self) -> DriftEstimate:
        um_per_m, urad_per_turn, warning = self._client.ask(query_codes.SUMMARY)[1][6:9]
        names = drift_names(warning)
        return DriftEstimate(um_per_m / 1e6, urad_per_turn / 1e6, names)

    def track(
        self, name: str, capacity: int = 64, gap_s: float = 1.0, *, parent: str | None = None
    ) -> BoardTrack:
        """The track of that name, made if it is new. Only at rest.

        capacity  how many poses it keeps, at 36 bytes of the board's memory each
        gap_s     poses further apart than this have no pose between them
        parent    the frame that its poses are in, such as `base_link`. It then hangs in `frames`
        """
        if not (0 < capacity <= query_codes.MOST_TRACK_POSES and 0 <= gap_s <= 1000):
            raise ValueError(
                f"a track holds 1 to {query_codes.MOST_TRACK_POSES} poses, ≤ 1000 s apart"
            )
        self._check_parent(name, parent)
        _, (number,) = self._client.ask(
            query_codes.OPEN, capacity, round(gap_s * 1e6), *_name_words(name)
        )
        return self._opened(number, name, parent)

    def tracks(self) -> list[BoardTrack]:
        """Those that the board holds, in the order that they were made."""
        count = self._describe().tracks
        return [BoardTrack(self._client, number) for number in range(count)]

    def find_track(self, name: str, *, parent: str | None = None) -> BoardTrack | None:
        """As `track`, but it makes none. Only at rest."""
        self._check_parent(name, parent)
        # The board looks for the name before it finds that no track can have a capacity of 0.
        _, found = self._client.ask(
            query_codes.OPEN, 0, 0, *_name_words(name), expected=query_codes.MALFORMED
        )
        return self._opened(found[0], name, parent) if found else None

    def travel(self, from_s: float, to_s: float) -> Travel:
        """Path length and speed. Only at rest, and with ulab."""
        if not to_s > from_s:
            raise ValueError("a stretch must end after it begins")
        (stamp_us, lap), end = self._client.moment(from_s), self._client.moment(to_s)
        length_um = top_um_s = 0
        while (lap, stamp_us) < end[::-1]:
            span_us, piece_um, speed_um_s = self._piece(query_codes.MEASURE, stamp_us, lap, *end)
            lap, stamp_us = divmod(lap * LAP_US + stamp_us + span_us, LAP_US)
            length_um, top_um_s = length_um + piece_um, max(top_um_s, speed_um_s)
        return Travel(length_um / 1e6, length_um / 1e6 / (to_s - from_s), top_um_s / 1e6)

    def resample(self, from_s: float, to_s: float, step_s: float) -> list[tuple[float, Pose]]:
        """The pose at every step from one time up to another. Only at rest, and with ulab."""
        if not (1e-6 <= step_s <= 1000 and to_s >= from_s):
            raise ValueError("a stretch must run forwards, in steps of 1 µs to 1000 s")
        step_us = round(step_s * 1e6)
        first_us, first_lap = self._client.moment(from_s)
        count = round((to_s - from_s) * 1e6) // step_us + 1
        poses: list[Pose] = []
        while len(poses) < count:
            laps, stamp_us = divmod(first_us + len(poses) * step_us, LAP_US)
            wanted = min(count - len(poses), query_codes.MOST_WORDS)
            words = self._piece(query_codes.RESAMPLE, stamp_us, first_lap + laps, step_us, wanted)
            poses += [self._planar(words[at : at + 3]) for at in range(0, len(words), 3)]
        return [(from_s + index * step_us / 1e6, pose) for index, pose in enumerate(poses)]

    def fit_drift(self) -> DriftFit:
        """Only at rest, and with ulab."""
        words = self._client.ask(query_codes.FIT_DRIFT)[1]
        return DriftFit(*map(from_micro, words))

    def _key_frames(self) -> Iterator[Lookup]:
        for record in self._pages((query_codes.FRAMES,), _KEY_FRAME_WORDS, LONG_AGO_S, None):
            yield self._lookup(INTERPOLATED, self._unpacked(record))

    def _check_parent(self, name: str, parent: str | None) -> None:
        if parent is not None:
            self.frames.check_parent(name, parent)
            if name in self.frames.sources and name not in self._in_frames:
                raise ValueError(f"{name!r} is a frame already, and not a track of the board")

    def _opened(self, number: int, name: str, parent: str | None) -> BoardTrack:
        if name in self._in_frames and name in self.frames.sources:
            parent = self.frames.parents[name]
            self.frames.remove(name)  # a new drive may have given it another number
        track = BoardTrack(self._client, number)
        if parent is not None:
            self._client.ask(query_codes.SET_RELATIVE, number, int(parent not in _ON_THE_MAP))
            self.frames.hang(name, parent, OnBoard(track))
            self._in_frames.add(name)
        return track

    def _piece(self, code: int, *words: int) -> Sequence[int]:
        status, body = self._client.ask(code, *words)
        if status > INTERPOLATED:
            t_s = self._client.seconds(words[0], words[1])
            raise TrundleError(f"history: no pose at or after {t_s:.3f} s: {STATUS_NAMES[status]}")
        return body

    def _planar(self, words: Sequence[int]) -> Pose:
        x_m, y_m = self._client.link.origin_m
        return Pose(x_m + words[0] / 1e6, y_m + words[1] / 1e6, words[2] / 1e6)

    def _unpacked(self, record: Sequence[int]) -> Sequence[int]:
        pose = BoardPose()
        pose.stamp_us, pose.lap = record[:2]
        pose.place(record[2], record[3], record[4])
        return [getattr(pose, name) for name in POSE_WORDS]


def _name_words(name: str) -> list[int]:
    data, most = name.encode(), 3 * query_codes.NAME_WORDS
    if not 0 < len(data) <= most or b"\0" in data:
        raise ValueError(f"a track's name takes 1 to {most} bytes")
    return [int.from_bytes(data[at : at + 3], "little") for at in range(0, most, 3)]
