"""Where a robot's commands run: in this process, or in the service that owns the port."""

import sys
from pathlib import Path
from typing import Protocol

from trundle_host.owner.caller import Caller
from trundle_host.owner.link import Link
from trundle_host.owner.owner import Owner
from trundle_host.owner.table import Command, CommandTable, P, T


class Backend(Protocol):
    @property
    def link(self) -> Link: ...

    def call(self, command: Command[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a command of the owner's table, and wait for its result."""

    def stop_count(self) -> int:
        """How many stops have been acknowledged by now, to anyone."""

    def subscribe_records(self) -> None:
        """From now on, the feed must also carry the board's records."""


def program_name() -> str:
    """This program, as others and the log are told of it."""
    path = Path(sys.argv[0])
    if path.stem == "trundle" or path.match("trundle_host/__main__.py"):
        return " ".join(["trundle", *sys.argv[1:2]])
    return ascii(path.name)[1:-1] or "python"


class LocalBackend:
    def __init__(self, owner: Owner) -> None:
        self.owner = owner
        self.link = owner.link
        self.caller = Caller(owner, name=program_name())
        self.call = CommandTable(self.caller).call

    def stop_count(self) -> int:
        return self.owner.stops.count

    def subscribe_records(self) -> None:
        """The owner's feed always carries them."""
