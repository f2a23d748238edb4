"""Brings a robot to rest before its program lets go of it, in a bounded time."""

import math
from contextlib import suppress

from trundle import codes
from trundle_host.errors import TrundleError
from trundle_host.owner.events import State
from trundle_host.owner.owner import Owner
from trundle_host.wire.session import Request

_ANSWER_S = 1.0  # for the board to answer in, unless `host_timeout_s` is longer
_BRAKING_ALLOWED = 4  # times the nominal braking time
_BRAKING_SLACK_S = 3.0
_SETTLE_S = 0.3  # recorded after the last motion, while the wheels catch up
_ARRIVED_S = 0.1  # after an arrival, the board has already waited for the wheels


def brake(owner: Owner) -> bool:
    """Brake along the path. Returns whether that has brought the robot to rest.

    It becomes an emergency stop if the board does not answer, if the robot is not at rest in time,
    or on Ctrl-C.
    """
    link, dispatcher, config = owner.link, owner.dispatcher, owner.feed.config
    assert config is not None
    slowness = link.session.clock.slowness
    answer_s = max(_ANSWER_S, config.host_timeout_us / 1e6) * slowness
    cancel = Request.command([codes.CANCEL], on_accept=dispatcher.cancel)
    stopped = False
    try:
        with link.lock:
            state = owner.state
            # A call that is on its way to the board may yet set the robot off.
            standing = state.at_rest and not owner.turns and dispatcher.fed
            skip_cancel = standing or bool(state.faults)
            if not skip_cancel:
                link.submit(cancel)
            elif state.held and config.auto_resume_ms != codes.UNSET:
                cancel = Request.command([codes.PAUSE])  # Otherwise it may go on by itself.
                skip_cancel = False
                link.submit(cancel)
        allowed_s = (_BRAKING_ALLOWED * _braking_s(owner, state) + _BRAKING_SLACK_S) * slowness
        stopped = link.until(lambda: skip_cancel or cancel.answer, answer_s) and link.until(
            lambda: owner.state.at_rest, allowed_s
        )
        if stopped:
            arrived = owner.state.activity == "arrived"
            link.until(lambda: False, _ARRIVED_S if arrived else _SETTLE_S)
    except KeyboardInterrupt:
        stopped = owner.state.at_rest
        raise
    finally:
        if not stopped and link.failure is None:
            with link.lock:
                stop = owner.stops.request(codes.EMERGENCY_STOP, "the host, as it closed")
                link.submit(stop)
            link.until(lambda: stop.answer, answer_s)
    return stopped


def brake_as_relay(owner: Owner) -> None:
    """For an owner that passes on its clients' heartbeats, once those clients have gone."""
    link = owner.link
    if link.failure is None and not owner.feed.board.health.program_running:
        owner.feed.subscribe(lambda update: link.session.beat())  # It is in command itself now.
        with suppress(TrundleError):
            if not owner.state.at_rest or owner.turns:
                brake(owner)


def _braking_s(owner: Owner, state: State) -> float:
    config = owner.feed.config
    assert config is not None
    brake_um_s2 = (owner.feed.board.health.brake_m_s2 or config.brake_um_s2 / 1e6) * 1e6
    braking_s = abs(state.v_m_s) * 1e6 / brake_um_s2
    if config.jerk_um_s3 != codes.UNSET:
        braking_s += math.sqrt(config.speed_um_s / config.jerk_um_s3)
    return braking_s + abs(state.w_rad_s) * 1e6 / config.turn_accel_urad_s2
