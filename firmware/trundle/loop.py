"""The loop: it runs the stages of a tick for ever, and stops the motors however that ends."""

import sys

from trundle.compat import ON_MICROPYTHON, TYPE_CHECKING, micropython, unlock_heap

if TYPE_CHECKING:
    from trundle.loop_stages import LoopStages
else:
    try:
        from trundle.compiled import LoopStages
    except ImportError:
        from trundle.loop_stages import LoopStages

if hasattr(micropython, "alloc_emergency_exception_buf"):
    # Without it, an exception under the heap lock loses its traceback.
    micropython.alloc_emergency_exception_buf(256)


class Loop(LoopStages):
    """`run` keeps time by the board's clock. A simulator calls `step` instead, once a tick.

    Use it in a `with`: however that ends, the motors are told to stop before anything else.
    """

    def run(self) -> None:
        wait, tick = self.wait, self.tick
        with self:
            self.start_watchdog()
            if type(self) is Loop:  # A derived class may have a `wait` or a `tick` of its own.
                self.start_timer()
            while True:  # never compiled: Ctrl-C gets in only between two bytecodes
                wait()
                tick()

    def start_timer(self) -> None:
        """Leave the ticks to an interrupt, where the board has one. `wait` then waits for them."""
        use_timer = getattr(type(self), "use_timer", None)
        if use_timer is not None:
            from trundle.hardware.tick_timer import TickTimer

            use_timer(self, TickTimer(self, sys.modules["trundle.compiled"].code))

    def __enter__(self) -> "Loop":
        return self

    def __exit__(self, kind: object, error: "BaseException | None", traceback: object) -> None:
        try:
            self.stop_motors()
        finally:
            unlock_heap()
            self.close(None if error is None else _traceback(error))


def _traceback(error: BaseException) -> bytes:
    if not ON_MICROPYTHON:
        import traceback

        return "".join(traceback.format_exception(error)).encode()
    import io

    text = io.StringIO()
    sys.print_exception(error, text)  # type: ignore[attr-defined]
    return text.getvalue().encode()
