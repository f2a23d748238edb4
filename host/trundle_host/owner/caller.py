"""What makes each call atomic: calls take turns, and only one caller is in command."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

from trundle import codes
from trundle.config import Config
from trundle.link import wire
from trundle_host.errors import LinkError, TrundleError
from trundle_host.model.footprint import with_load
from trundle_host.owner import takeover
from trundle_host.owner.events import Faulted, State
from trundle_host.owner.owner import Owner
from trundle_host.wire.errors import REFUSED_COMMANDED, Refused
from trundle_host.wire.session import Request
from trundle_host.wire.words import pose_words

# The log says who gave these commands, as it does for the stops.
_SIGNED = (codes.PAUSE, codes.RESUME, codes.RELEASE, codes.CLEAR, codes.CANCEL, codes.LIMIT_SPEED)


class Caller:
    """One program that uses a board, from any number of threads."""

    def __init__(
        self,
        owner: Owner,
        is_alive: Callable[[], bool] = lambda: True,
        name: str = "another program",
    ) -> None:
        """A caller that is not alive loses the command to the next that asks for it."""
        self.owner = owner
        self.is_alive = is_alive
        self.name = name  # as others are told who is in command
        self.closed = False
        self.link = owner.link
        self.has_driven = False  # whether closing must brake the robot

    @property
    def in_command(self) -> bool:
        return self.owner.commander is self

    @property
    def state(self) -> State:
        return self.owner.state

    @property
    def config(self) -> Config:
        """What routes are planned with: the core's settings, with the footprint of the moment."""
        return with_load(self.settings, self.owner.feed.board.health.footprint)

    @property
    def settings(self) -> Config:
        config = self.owner.feed.config
        if config is None:
            raise TrundleError(
                f"{self.link.runtime.where}: its settings are of another version; "
                "run `trundle flash`"
            )
        return config

    def abandon(self) -> None:
        """Refuse all further calls but stops, and give the command up."""
        with self.link.lock:
            self.closed = True
            if self.in_command:
                self.owner.commander = None

    @contextmanager
    def turn(self, what: str, in_command: bool = True) -> Iterator[None]:
        """Calls run in the order in which they were made. Only stops need no turn."""
        owner, link, ticket = self.owner, self.link, object()
        with link.lock:
            link.require_connected()
            if owner.feed.board.health.trouble:
                raise self.refused(what, wire.REFUSED_NOT_CONFIGURED)
            owner.turns.append(ticket)
        commander = None
        try:
            link.until(lambda: owner.turns[0] is ticket and owner.ready)
            commander = owner.commander
            if in_command:
                self.take_command(what)
                takeover.restore(owner, partial(self.ask, what))
            yield
        except LinkError:
            raise  # the board may have taken it, so whoever has the command keeps it
        except BaseException as error:
            with link.lock, suppress(LinkError):
                if self.in_command and owner.turns[0] is ticket:
                    if isinstance(error, KeyboardInterrupt):
                        link.submit(Request.command([codes.PAUSE]))
                    elif commander is not self:
                        owner.commander = None
            raise
        finally:
            with link.lock:
                owner.turns.remove(ticket)
                link.lock.notify_all()

    def other_commander(self) -> str | None:
        other = self.owner.commander
        return other.name if other and other is not self and other.is_alive() else None

    def take_command(self, what: str) -> None:
        with self.link.lock:
            self.require_open()
            if other := self.other_commander():
                why = f"{other} is in command; this one may only watch, stop, resume and send fixes"
                raise self.refused(what, REFUSED_COMMANDED, why)
            self.owner.commander = self
            self.link.session.beat()

    def ask(
        self, what: str, words: Sequence[int], on_accept: Callable[[], None] | None = None
    ) -> Request:
        """`on_accept` runs as the answer arrives, before any later record is looked at."""
        with self.link.lock:
            self.require_open()
            label = self.name if words[0] in _SIGNED else ""
            answered = self.link.submit(Request.command(words, label, on_accept))
        return self.accepted(what, answered())

    def accepted(self, what: str, request: Request) -> Request:
        if request.refusal == codes.REFUSED_FAULTED:
            raise Faulted(self.state.faults)
        if request.refusal == codes.REFUSED_STOP_HELD:
            raise self.refused(what, request.refusal, _why_held(self.state))
        if request.refusal:
            raise self.refused(what, request.refusal)
        return request

    def refused(self, what: str, code: int, why: str | None = None) -> Refused:
        return Refused(f"{self.link.runtime.where}: {what}", code, why)

    def require_open(self) -> None:
        if self.closed:
            raise LinkError(f"{self.link.runtime.where}: is closed")

    def require_pose(self, what: str) -> None:
        if self.owner.feed.board.health.pose_known:
            return
        pose = self.link.runtime.known_pose()
        if pose is None:
            raise self.refused(what, codes.REFUSED_NO_POSE)
        words = [codes.SET_POSE, *pose_words(pose, self.owner.feed.board.origin_m)]
        self.ask(what, words, lambda: self.owner.note(pose_known=True))

    def require_ready(self, go: bool) -> None:
        """Raises unless the robot may be given something to drive, and with `go` set off on it."""
        self.require_log()
        if go and self.state.faults:
            raise Faulted(self.state.faults)

    def set_off(self) -> None:
        """The task is the board's now, so a stop or a fault only makes it wait for `resume`."""
        with self.link.lock:
            held, count = self.state.held, self.owner.stops.board_count
        # The board knows whether a stop will end by itself. If so, it sets off then.
        if not held or self.settings.auto_resume_ms != codes.UNSET:
            with suppress(Refused, Faulted):  # by the count, if a stop gets there first
                self.ask("setting off", [codes.GO, count], self.owner.dispatcher.go_on)

    def require_log(self) -> None:
        if failure := self.owner.log_failure:
            raise TrundleError(f"{failure}; `resume` goes on without a log")


def _why_held(state: State) -> str:
    if state.stop_inputs:
        return f"the {' and '.join(state.stop_inputs)} stop input is still active"
    return f"a {' and a '.join(state.held).replace('_', ' ') or 'stop'} holds until `resume`"
