"""Offers a board to clients. It runs in a thread of its own, and never keeps the link waiting."""

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from trundle_host.client.remote import messages
from trundle_host.client.remote.address import Address
from trundle_host.client.remote.messages import Beat, BoardLost, Failure, Welcome
from trundle_host.common.closing import Closing
from trundle_host.owner.events import Fault
from trundle_host.owner.feed import BoardInfo, Problem, Record, Tick, Update
from trundle_host.owner.owner import Owner
from trundle_host.service.peer import Peer

_BEAT_S = 1.0


class Server(Closing):
    def __init__(self, owner: Owner, address: Address) -> None:
        self.owner = owner
        self.where = str(address)
        self.peers: set[Peer] = set()  # that have been greeted
        self._address = address
        self._listener, self.secret = address.listen()
        self._loop = asyncio.new_event_loop()
        self._closing = asyncio.Event()
        self._jobs: deque[Callable[[], None]] = deque()
        self._woken = False
        feed, lock = owner.feed, owner.link.lock
        with lock:
            # As far as the clients have been told, so that a new one joins in step with them.
            self._board, self._tick = feed.board, feed.tick
            self._lost: BoardLost | None = None
            feed.subscribe(self._on_update, lock)
        self._thread = threading.Thread(target=self._run, name="trundle service", daemon=True)
        self._thread.start()

    def close(self) -> None:
        if self._thread.is_alive():
            self.owner.feed.unsubscribe(self._on_update, self.owner.link.lock)
            self._address.path.unlink(missing_ok=True)
            self.in_order(self._closing.set)
            self._thread.join()

    def in_order(self, job: Callable[[], None]) -> None:
        """From any thread: have the event loop run `job`, after all that came before it."""
        self._jobs.append(job)
        if not self._woken:
            self._woken = True
            with suppress(RuntimeError):  # the loop has been closed
                self._loop.call_soon_threadsafe(self._work)

    def welcome(self, peer: Peer) -> None:
        self.peers.add(peer)
        first: list[messages.FromService] = [Welcome(self.owner.link.runtime.real_robot)]
        first.append(self._board)
        if tick := self._tick:
            first += [*(Fault(tick.state.time_s, name) for name in tick.state.faults), tick]
        if self._lost:
            first.append(self._lost)
        peer.send(b"".join(map(messages.encode, first)))

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve())

    async def _serve(self) -> None:
        server = await self._loop.create_server(lambda: Peer(self), sock=self._listener)
        while not self._closing.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._closing.wait(), _BEAT_S)
            self._broadcast(Beat())
        server.close()
        for peer in list(self.peers):
            peer.drop()
        await asyncio.sleep(0)  # in which each of them learns of it

    def _work(self) -> None:
        self._woken = False
        while self._jobs:
            self._jobs.popleft()()

    def _on_update(self, update: Update) -> None:
        if isinstance(update, Record) and not any(p.wants_records for p in list(self.peers)):
            return
        self.in_order(partial(self._broadcast, update))
        if isinstance(update, Tick) and (failure := self.owner.link.failure):
            self.in_order(partial(self._broadcast, BoardLost(Failure.of(failure))))

    def _broadcast(self, message: messages.FromService) -> None:
        peers = list(self.peers)
        if isinstance(message, Tick):
            self._tick = message
        elif isinstance(message, BoardInfo):
            self._board, self._lost = message, None
        elif isinstance(message, BoardLost):
            self._lost = message
        elif isinstance(message, Record):
            peers = [peer for peer in peers if peer.wants_records]
        elif isinstance(message, Problem):  # which would end a program that only watches
            peers = [peer for peer in peers if peer.commands.caller.in_command]
        line = messages.encode(message) if peers else b""
        for peer in peers:
            if isinstance(message, Tick):
                peer.send_tick(line)
            else:
                peer.send(line)
