"""Where a robot's commands run: in this process, or in the service that owns the port."""

from collections.abc import Callable
from typing import Concatenate, ParamSpec, Protocol, TypeVar

from trundle_host.owner.caller import Caller
from trundle_host.owner.commands import Commands
from trundle_host.owner.feed import Feed
from trundle_host.owner.owner import Owner
from trundle_host.owner.waiting import Waitable

P = ParamSpec("P")
T = TypeVar("T")
Method = Callable[Concatenate[Commands, P], T]


class Backend(Protocol):
    feed: Feed

    @property
    def link(self) -> Waitable: ...

    def call(self, method: Method[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a method of `Commands`."""

    def post(self, method: Method[P, None], *args: P.args, **kwargs: P.kwargs) -> None:
        """The same, for one that never waits."""

    def stops(self) -> int:
        """The count of the stops that have been acknowledged by now, to anyone."""

    def want_records(self) -> None:
        """From now on, the feed must also carry the board's records."""

    def close(self) -> None: ...


class Local:
    def __init__(self, owner: Owner) -> None:
        self.owner = owner
        self.link = owner.link
        self.feed = owner.feed
        self.commands = Commands(Caller(owner))

    def call(self, method: Method[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return method(self.commands, *args, **kwargs)

    post = call

    def stops(self) -> int:
        return self.owner.stops.count

    def want_records(self) -> None:
        pass

    def close(self) -> None:
        self.link.close()
