"""MicroPython's side of the tick's interrupt: its timer, and the way back into the background."""

from trundle.compat import TYPE_CHECKING, micropython, unlock_heap

if TYPE_CHECKING:
    from typing import Any


class TickTimer:
    def __init__(self, loop: "Any", code: "Any") -> None:
        """`code` is the module that has the compiled loop."""
        from machine import Timer

        self._loop = loop
        self._code = code
        self._timer = Timer()
        self._handler = code.timer_handler(loop._address, RuntimeError())
        loop._bridge.timed_loop = loop
        self._error: BaseException | None = None
        # The interrupt calls the first with the second, and cannot allocate a bound method.
        self.schedule = micropython.schedule
        self.background = self._run_background

    def start(self, period_us: int) -> None:
        self._timer.init(period=period_us, tick_hz=1_000_000, callback=self._handler, hard=True)

    def stop(self) -> None:
        self._timer.deinit()
        self._loop._bridge.timed_loop = None

    def raise_failure(self) -> None:
        """Raise what has halted the loop."""
        self._code.raise_failure()
        raise self._error or RuntimeError("the loop has ended")

    def _run_background(self, _: int) -> None:
        """Keep any exception, even Ctrl-C, for later. MicroPython would only print it here."""
        try:
            # MicroPython looks for Ctrl-C at each jump. A `return` leaves the `try` without one.
            return self._loop.run_background()  # type: ignore[no-any-return]
        except BaseException as error:
            self._loop.halt()
            self._error = error
            unlock_heap()
