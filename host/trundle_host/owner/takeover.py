"""Gives a board a fresh core: for a program that takes it over, and after it has been reset.

The board itself hands the limits, the stops and the estimate from one core to the next. A reset
loses them, so the host then gives back what it last knew.
"""

from collections.abc import Callable, Sequence

from trundle import codes
from trundle.config import Config
from trundle.link import wire
from trundle_host.model.route import Point, Pose
from trundle_host.owner.feed import BoardInfo
from trundle_host.owner.owner import Owner
from trundle_host.settings.conversion import CORE_ROWS
from trundle_host.wire.words import (
    acceleration_words,
    footprint_command,
    pose_words,
    speed_cap_word,
)

Ask = Callable[[Sequence[int], Callable[[], None] | None], object]

LOWERED = ("accel_m_s2", "brake_m_s2", "lateral_m_s2")
_MOST_NAMED = 4


def begin(
    owner: Owner,
    ask: Ask,
    config: Config,
    start: Pose | None,
    origin_m: Point,
    mode: int,
    run_open: bool,
) -> None:
    board, session = owner.feed.board, owner.link.session
    if start is None and not board.health.pose_known:
        start = session.runtime.known_pose()
    pose = [codes.UNSET] * 3
    if start is not None:
        pose = pose_words(start, origin_m, "the start")
    elif origin_m != board.origin_m and board.health.pose_known:
        # Without a heading it is the same pose from the new origin, and as uncertain as before.
        pose[:2] = pose_words(owner.state.pose, origin_m, "the robot")[:2]
    lost_stops = owner.stops.lost_by_reset()
    words = [codes.BEGIN, mode, *pose, lost_stops << codes.SHIFT_STOPS]
    noted = wire_note(origin_m, run_open)

    def began() -> None:
        owner.stops.on_restored(lost_stops)
        owner.on_begin(config, origin_m, run_open)
        if start is not None:
            owner.note(pose_known=True)

    ask([*words, *session.config_words(config)], began)
    ask(noted, None)  # The board answers it once it has handed everything over.


def wire_note(origin_m: Point, run_open: bool) -> list[int]:
    """The request that leaves these with the board, for the next host to read."""
    return [wire.SET_ORIGIN, *map(round, origin_m), int(run_open)]


def usual_settings(board: BoardInfo) -> tuple[int, ...]:
    """A program's settings last until it closes. If it died instead, the next one inherits them."""
    return board.running if board.run_open else board.default


def restore(owner: Owner, ask: Ask) -> None:
    """If the board has been reset, give it back its settings, its origin and its limits."""
    before = owner.before_reset
    if before is None or owner.feed.board.health.program_running:
        return
    config = Config(before.running if before.run_open else owner.feed.board.default)
    begin(owner, ask, config, None, before.origin_m, codes.MODE_DRIVE, before.run_open)
    health = before.health
    if health.speed_limit_m_s is not None:
        ask([codes.LIMIT_SPEED, speed_cap_word(health.speed_limit_m_s)], None)
    lowered = {name: getattr(health, name) for name in LOWERED}
    if any(lowered.values()):
        within = (
            value and min(value, getattr(config, name.replace("_m_", "_um_")) / 1e6)
            for name, value in lowered.items()
        )
        ask([codes.LIMIT_ACCELERATION, *acceleration_words(config, *within)], None)
    if health.footprint:
        ask(footprint_command(health.footprint), None)
    if health.expects_fixes:
        ask([codes.EXPECT_FIXES, 1], None)
    with owner.link.lock:
        owner.note(
            speed_limit_m_s=health.speed_limit_m_s, expects_fixes=health.expects_fixes, **lowered
        )
        owner.note(footprint=health.footprint)
        owner.before_reset = None


def notes_on(owner: Owner, settings: Sequence[int], given: bool) -> list[str]:
    """What a program that takes over with these settings would not expect."""
    board, route, notes = owner.feed.board, owner.dispatcher.route, []
    if route and not route.arrived and route.nodes:
        notes.append(
            f"taking over has dropped the robot's route to {route.name(route.end)}; to go on with "
            "such a route, connect with take_over=False"
        )
    if owner.watcher.dock.under_way:
        notes.append("taking over has dropped the robot's way into or out of its dock")
    if earlier := _differences(board.running, board.default):
        if not given and board.run_open:
            notes.append(f"the robot keeps the settings of a program that did not close: {earlier}")
        elif tuple(settings) == board.default:
            notes.append(f"the settings of an earlier program have ended: {earlier}")
    limits = {name: getattr(board.health, name) for name in ("speed_limit_m_s", *LOWERED)}
    if lowered := ", ".join(f"{name} {value:g}" for name, value in limits.items() if value):
        notes.append(
            f"the robot keeps its lowered limits ({lowered}); `limit_speed(None)` and "
            "`limit_acceleration()` lift them"
        )
    if board.health.footprint:
        notes.append("the robot keeps the footprint of its load; `set_footprint()` ends that")
    return notes


def _differences(words: Sequence[int], others: Sequence[int]) -> str:
    rows = zip(CORE_ROWS, words, others, strict=False)
    names = [row.name for row, word, other in rows if word != other]
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
