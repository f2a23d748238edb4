"""Answers the requests that read the history or feed tracks. None is an input of the core."""

from array import array

from trundle import setup
from trundle.compat import TYPE_CHECKING, const
from trundle.link.query_codes import (
    AT,
    DESCRIBE,
    FORGET,
    FRAMES,
    GET,
    HEAD,
    MALFORMED,
    MOST_WORDS,
    MOVING,
    NAME_WORDS,
    NO_ROOM,
    NO_TRACK,
    NO_ULAB,
    ODOMETRY,
    OK,
    OPEN,
    PAGE,
    PUSH,
    REFUSED,
    SUMMARY,
)
from trundle.poses.pose import EXACT, GAP, INTERPOLATED, TOO_NEW, Pose

if TYPE_CHECKING:
    from trundle.core import Core
    from trundle.estimate.estimator import Estimator
    from trundle.poses.ring import PoseRing
    from trundle.poses.track import Track

_LENGTHS = bytes((1, 3, 4, 3, 6, 4, 2, 11, 4, 3 + NAME_WORDS, 5, 5, 1, 3))
_STAMPS = bytes((0, 2, 4, 0, 20, 4, 0, 4, 4, 0, 10, 2, 0, 0))  # a bit for each word that is a stamp
_FRAMES_AT_REST = const(7)  # in a reply; each costs a lookup
_FRAMES_MOVING = const(2)
_FURTHEST_LAP = const(1 << 28)


class Queries:
    def __init__(self) -> None:
        self._pose = Pose()
        self._request = self._reply = array("i")
        self._estimator: Estimator | None = None
        self._size = 0

    def needs_heap(self, request: "array[int]") -> bool:
        return request[0] >= OPEN

    def answer(
        self,
        core: "Core",
        request: "array[int]",
        length: int,
        reply: "array[int]",
        heap: bool = False,
    ) -> int:
        """Fill `reply` and return its length. `heap` says that it is at rest and unlocked."""
        estimator = core.estimator
        self._reply = reply
        self._size = HEAD
        reply[1] = estimator.now_us
        reply[2] = estimator.lap
        if not _well_formed(request, length):
            reply[0] = MALFORMED
        elif request[0] == FRAMES:
            most = _FRAMES_AT_REST if core.at_rest else _FRAMES_MOVING
            reply[0] = self._frames(estimator, request[1], request[2], most)
        elif not self.needs_heap(request):
            reply[0] = self._at_once(estimator, request)
        elif heap:
            self._request = request
            self._estimator = estimator
            reply[0] = setup.attempt(self._at_rest, NO_ROOM, ImportError, NO_ULAB)
            self._estimator = None  # A reference here would keep the rings alive after their core.
        else:
            reply[0] = MOVING
        return self._size

    def _at_once(self, estimator: "Estimator", request: "array[int]") -> int:
        code = request[0]
        if code == SUMMARY:
            return self._summary(estimator)
        number = request[1]
        tracks = len(estimator.tracks)
        if 0 <= number < tracks:
            # A track is the user's object, so compiled code leaves it to the interpreter.
            track = estimator.tracks[number]
            if code >= PUSH:
                return _feed(track, request)
            status = self._read(track, track.found, request, tracks)
            if code == DESCRIBE and track.relative:
                self._reply[self._size] = 1
                self._size += 1
            return status
        if number != ODOMETRY or code >= PUSH:  # fixes read the odometry, so it is read-only
            return NO_TRACK
        return self._read(estimator.history, self._pose, request, tracks)

    def _read(self, store: "PoseRing", pose: Pose, request: "array[int]", tracks: int) -> int:
        code = request[0]
        if code == PAGE:
            return self._page(store, request[2], request[3])
        if code == DESCRIBE:
            self._put(store.count, store.capacity, store.refused)
            self._put(store.gap_us, store.width, tracks)
            return OK
        if code == AT:
            status = store.at(request[2], pose, request[3])
        elif code == GET:
            status = store.get(request[2], pose)
        else:
            status = store.motion(request[2], request[4], pose, request[3], request[5])
        if status <= INTERPOLATED:
            self._put(pose.stamp_us, pose.lap, pose.x_um)
            self._put(pose.y_um, pose.z_um, pose.qx_q)
            self._put(pose.qy_q, pose.qz_q, pose.qw_q)
        return status

    def _at_rest(self) -> int:
        from trundle.link import heap_queries

        estimator = self._estimator
        assert estimator is not None
        answer = heap_queries.answer(estimator, self._request, _LENGTHS[self._request[0]])
        if answer is None:
            return MALFORMED
        status, body = answer
        for word in body:
            self._reply[self._size] = word
            self._size += 1
        return status

    def _summary(self, estimator: "Estimator") -> int:
        odometry = estimator.odometry
        drift = estimator.drift
        estimate = estimator.estimate
        self._put(odometry.x_um, odometry.y_um, odometry.heading_urad)
        self._put(estimate.x_um, estimate.y_um, estimate.heading_urad)
        self._put(drift.um_per_m, drift.urad_per_turn, drift.warning)
        return OK

    def _page(self, store: "PoseRing", stamp_us: int, lap: int) -> int:
        rank = store.rank(stamp_us, lap)
        width = store.width
        size = HEAD + min(store.count - rank, (MOST_WORDS - HEAD) // width) * width
        words = store.words
        # A negative index, so that reading wraps round the end of the ring.
        start = store.slot(rank) - HEAD - len(words)
        reply = self._reply
        for index in range(HEAD, size):
            reply[index] = words[start + index]
        self._size = size
        return OK

    def _frames(self, estimator: "Estimator", stamp_us: int, lap: int, most: int) -> int:
        trail = estimator.history.trail
        pose = self._pose
        for _ in range(most):
            status = TOO_NEW if trail is None else trail.after(stamp_us, lap, pose)
            if status != EXACT and status != GAP:
                break
            stamp_us = pose.stamp_us
            lap = pose.lap
            self._put(stamp_us, lap, pose.x_um)
            self._put(pose.y_um, pose.heading_urad, int(status == GAP))
        return OK

    def _put(self, first: int, second: int, third: int) -> None:
        reply = self._reply
        size = self._size
        reply[size] = first
        reply[size + 1] = second
        reply[size + 2] = third
        self._size = size + 3


def _feed(track: "Track", request: "array[int]") -> int:
    stamp_us, lap = request[2], request[3]
    if request[0] == FORGET:
        track.forget_through(stamp_us, lap)
        return OK
    x_um, y_um, z_um = request[4], request[5], request[6]
    if lap >= 0 and track.push(
        stamp_us, x_um, y_um, z_um, request[7], request[8], request[9], request[10], lap
    ):
        return OK
    return REFUSED


def _well_formed(request: "array[int]", length: int) -> bool:
    code = request[0]
    if not length or not 0 <= code < len(_LENGTHS) or length != _LENGTHS[code]:
        return False
    for index in range(1, length):
        word = request[index]
        if word < -0x3FFF_FFFF:
            return False
        if _STAMPS[code] >> index & 1 and (word < 0 or not _is_lap(request[index + 1])):
            return False
    return True


def _is_lap(word: int) -> bool:
    return -_FURTHEST_LAP < word < _FURTHEST_LAP
