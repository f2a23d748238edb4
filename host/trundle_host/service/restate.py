"""Brings what a log knows of the route up to date, where recording starts on a running core.

A recorder that is killed loses its last moments, and a folder may know nothing of this core. The
owner has read the route from the board, so that fills in the rest.
"""

from collections.abc import Mapping

from trundle import codes
from trundle_host.log.carry import Carry
from trundle_host.model.entries import Entry
from trundle_host.model.polyline import place
from trundle_host.model.route_state import RouteState
from trundle_host.wire.words import node_words

_SAME_PLACE_M = 0.001
_LIMITS = {  # the status words that each command sets
    codes.LIMIT_SPEED: ("speed_limit_um_s",),
    codes.LIMIT_ACCELERATION: ("accel_um_s2", "brake_um_s2", "lateral_um_s2"),
}


def restate_route(carry: Carry, route: RouteState | None, tick: int) -> None:
    """Add to `carry` what it lacks of the board's `route`, as if that had come at `tick`."""
    if route is None:
        return carry.forget_route()
    logged = RouteState(route.origin_m)
    for entry, is_event in carry.route:
        if is_event:
            logged.on_event(entry)
        else:
            logged.on_command(entry)
    if any(message.is_command(codes.REPLACE) for message in carry.route):
        carry.forget_path()  # The board plans a changed route later, perhaps in the lost ticks.
    if not _goes_on(logged, route, bool(carry.route)):
        logged = RouteState(route.origin_m)
        carry.note(Entry.command(tick, codes.ROUTE), is_event=False)
    for slot, node in route.nodes.items():
        if logged.sent < slot <= route.sent:
            more = slot < route.end or route.more_promised
            code, *words = node_words(node, slot, route.origin_m, more)
            carry.note(Entry.command(tick, code, words, route.name(slot)), is_event=False)
            carry.forget_path()
    if route.set_off or route.passed >= 0:
        carry.note(Entry.command(tick, codes.GO), is_event=False)
    if route.passed > logged.passed:
        passed = Entry.event(tick, codes.EVENT_PASSED, [logged.passed + 1, route.passed])
        carry.note(passed, is_event=True)


def restate_limits(carry: Carry, status: Mapping[str, int], tick: int) -> None:
    """Add to `carry` the limits that a program has lowered or lifted unrecorded."""
    for code, names in _LIMITS.items():
        words = [status.get(name, codes.UNSET) for name in names]
        logged = carry.latest_command(code)
        if words != (list(logged.words.values()) if logged else [codes.UNSET] * len(words)):
            carry.note(Entry.command(tick, code, words), is_event=False)


def _goes_on(logged: RouteState, route: RouteState, has_begun: bool) -> bool:
    """Whether the board's route is the logged one, perhaps further on."""
    shared = logged.nodes.keys() & route.nodes.keys()
    if logged.sent > route.sent or logged.passed > route.passed:
        return False
    if not shared:  # The log may have been cut off while the route was being sent.
        return bool(logged.more_promised or (logged.sent < 0 and has_begun))
    return all(abs(place(logged.nodes[s]) - place(route.nodes[s])) < _SAME_PLACE_M for s in shared)
