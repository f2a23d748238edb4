"""Keeps every client of a service in step with the board, whatever carries their messages."""

from collections.abc import Callable
from functools import partial

from trundle_host.client.remote import rpc
from trundle_host.owner.events import Fault
from trundle_host.owner.feed import BoardInfo, Problem, Record, Tick, Update
from trundle_host.owner.owner import Owner
from trundle_host.service.peer import Job, Peer


class Hub:
    """It has no socket, thread or clock of its own, so it also runs in simulated time."""

    def __init__(
        self,
        owner: Owner,
        where: str,
        secret: str,
        now: Callable[[], float],
        in_order: Callable[[Job], None],
        in_background: Callable[[Job], None],
    ) -> None:
        """
        where          the service's name in messages
        secret         that each client must give
        now            a steady clock, in seconds
        in_order       runs a job where the peers live, after every job that it was given before
        in_background  runs a job that may wait for the board
        """
        self.owner = owner
        self.where = where
        self.secret = secret
        self.now = now
        self.in_order = in_order
        self.in_background = in_background
        self.connections: set[Peer] = set()
        self.peers: list[Peer] = []  # the connections that have been greeted
        with owner.link.lock:
            # What the clients have been told so far, so that a new one joins in step with them.
            self._board, self._tick = owner.feed.board, owner.feed.tick
            self._lost: rpc.BoardLost | None = None
            owner.feed.subscribe(self._on_update)

    def welcome(self, peer: Peer) -> None:
        self.peers.append(peer)
        first: list[rpc.Notification] = [self._board]
        if tick := self._tick:
            first += [*(Fault(tick.state.time_s, name) for name in tick.state.faults), tick]
        if self._lost:
            first.append(self._lost)
        peer.send(b"".join(map(rpc.encode_notification, first)))

    def keep_alive(self) -> None:
        """Call it about once a second."""
        self._broadcast(rpc.Heartbeat())
        for peer in list(self.connections):
            peer.check_deadline()

    def close(self) -> None:
        self.owner.feed.unsubscribe(self._on_update)
        for peer in list(self.connections):
            peer.drop()

    def _on_update(self, update: Update) -> None:
        if isinstance(update, Record) and not any(p.wants_records for p in list(self.peers)):
            return
        self.in_order(partial(self._broadcast, update))
        if isinstance(update, Tick) and (failure := self.owner.link.failure):
            lost = rpc.BoardLost(rpc.RpcError.of(failure).as_json())
            self.in_order(partial(self._broadcast, lost))

    def _broadcast(self, notification: rpc.Notification) -> None:
        peers = list(self.peers)
        if isinstance(notification, Tick):
            self._tick = notification
        elif isinstance(notification, BoardInfo):
            self._board, self._lost = notification, None
        elif isinstance(notification, rpc.BoardLost):
            self._lost = notification
        elif isinstance(notification, Record):
            peers = [peer for peer in peers if peer.wants_records]
        elif isinstance(notification, Problem):  # it would end a program that only watches
            peers = [peer for peer in peers if peer.caller.in_command]
        line = rpc.encode_notification(notification) if peers else b""
        for peer in peers:
            if isinstance(notification, Tick):
                peer.send_tick(line)
            else:
                peer.send(line)
