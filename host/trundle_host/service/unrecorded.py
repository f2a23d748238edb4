"""A service that keeps no logs, for a program that needs to be several clients of one board."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from trundle.codes import MODE_DRIVE
from trundle.config import Config
from trundle_host.client.backend import LocalBackend
from trundle_host.client.remote.address import Address
from trundle_host.client.robot import Robot
from trundle_host.common import feedback
from trundle_host.errors import LinkError
from trundle_host.model.route import Pose
from trundle_host.owner.braking import brake_as_relay
from trundle_host.owner.caller import Caller
from trundle_host.owner.commands import RobotCommands
from trundle_host.owner.owner import Owner
from trundle_host.service.server import Server
from trundle_host.wire.words import origin_for


@contextmanager
def serving(
    owner: Owner, address: Address, config: Config | None = None, start: Pose | None = None
) -> Iterator[None]:
    """Offer a board at `address`, and brake it at the end. `owner` is made with `relay`.

    The board stays as it is, unless there are settings or a start to give it.
    """
    with ExitStack() as stack:
        stack.callback(owner.link.close)
        robot = Robot(LocalBackend(owner))
        robot.health.require_configured(robot.where)
        if config or start:
            caller = Caller(owner)
            origin_m = origin_for([start[:2]]) if start else None
            words = config.values() if config else None
            for note in RobotCommands(caller).begin(words, start, origin_m, MODE_DRIVE):
                feedback.warn(f"{robot.where}: {note}")
            caller.abandon()
            stack.callback(_end_run, owner)
        stack.callback(brake_as_relay, owner)
        stack.enter_context(Server(owner, address))
        yield


def _end_run(owner: Owner) -> None:
    """The settings that were given end with the program that gave them."""
    with suppress(LinkError):
        RobotCommands(Caller(owner)).disconnect(ends_run=True)
