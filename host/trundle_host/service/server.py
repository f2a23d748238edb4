"""Offers a board on a socket. It runs in a thread of its own, and never keeps the link waiting."""

import asyncio
import threading
import time
from collections import deque
from contextlib import suppress

from trundle_host.client.remote.address import Address
from trundle_host.common.closing import Closing
from trundle_host.owner.owner import Owner
from trundle_host.service.hub import Hub
from trundle_host.service.peer import Job, Peer

_KEEP_ALIVE_S = 1.0


class Server(Closing):
    def __init__(self, owner: Owner, address: Address) -> None:
        self._address = address
        self._listener, secret = address.listen()
        self._loop = asyncio.new_event_loop()
        self._closing = asyncio.Event()
        self._jobs: deque[Job] = deque()
        self._woken = False
        self.hub = Hub(owner, str(address), secret, time.perf_counter, self._in_loop, _in_thread)
        self._thread = threading.Thread(target=self._run, name="trundle service", daemon=True)
        self._thread.start()

    def close(self) -> None:
        if self._thread.is_alive():
            self._address.path.unlink(missing_ok=True)
            self._in_loop(self._closing.set)
            self._thread.join()

    def _in_loop(self, job: Job) -> None:
        """Queue a job from any thread.

        Jobs share a wake-up, since each costs the link a system call.
        """
        self._jobs.append(job)
        if not self._woken:
            self._woken = True
            with suppress(RuntimeError):  # the loop has been closed
                self._loop.call_soon_threadsafe(self._run_jobs)

    def _run_jobs(self) -> None:
        self._woken = False
        while self._jobs:
            self._jobs.popleft()()

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve())

    async def _serve(self) -> None:
        server = await self._loop.create_server(lambda: Peer(self.hub), sock=self._listener)
        while not self._closing.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._closing.wait(), _KEEP_ALIVE_S)
            self.hub.keep_alive()
        server.close()
        self.hub.close()
        await asyncio.sleep(0)  # so that each peer learns that its connection is lost


def _in_thread(job: Job) -> None:
    threading.Thread(target=job, daemon=True).start()
