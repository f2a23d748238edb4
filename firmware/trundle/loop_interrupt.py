"""The same stages, with the tick in a timer's interrupt and the host link in the background.

This is only ever run compiled, on an rp2 board. The interrupt may come between any two
instructions of the background, so the two share their state by three rules:

- While the background serves a request or writes a record, it holds the tick back.
- It takes that hold only where there is time before the next tick, so the tick is not delayed.
- All else that both touch has one writer: see `Stream`, `Mailbox` and `Inbox.take_heard`.
"""

from trundle.compat import TYPE_CHECKING, const, micropython
from trundle.fixed import LARGEST, wrap_add, wrap_diff
from trundle.hardware.processor import fence, wait_for_event
from trundle.link.health import BEAT_US
from trundle.loop_stages import LoopStages
from trundle.status_codes import TIMING_INTERRUPT, TIMING_POLLED

if TYPE_CHECKING:
    from trundle.board import BaseBoard
    from trundle.hardware.register_io import RegisterIo
    from trundle.hardware.tick_timer import TickTimer

# A gyro or a hoverboard can overflow a UART's FIFO in not much more than this. So the timer of a
# slower loop fires several times in each period, and the calls between two ticks empty the FIFOs.
_LONGEST_TIMER_US = const(10_000)
_LONGEST_HOLD_US = const(2000)  # With less time than this before a tick, the tick goes first.
_LATENCY_US = const(50)  # An interrupt that is due has come within this time.


class InterruptStages(LoopStages):
    """Until `use_timer`, and after `halt`, it is a polled loop."""

    io: "RegisterIo"  # type: ignore[assignment]

    def __init__(self, board: "BaseBoard") -> None:
        self._timer: TickTimer | None = None
        self._timer_us = 0  # The timer's period.
        self._has_paused = False  # This hold is for a long job, at rest.
        self._calls_a_tick = self._calls_left = 1
        self.ticks = 0
        self._holds = 0
        self._missed = False  # A tick was due during a hold.
        self._listening = self._waiting = self._woken = False
        self._background_ran = False  # It has run since the last tick.
        self.listening_us = 0  # The time that the background has taken, for the benchmark.
        super().__init__(board)

    def use_timer(self, timer: "TickTimer") -> None:
        if self.failure is not None:
            return  # The robot can only stand, and may have no driver or period for a timer.
        self._timer = timer
        self.io.favour_timer()
        self.keep_time()
        self._has_paused = False
        self._start_timer()
        fence()
        self.timing = TIMING_INTERRUPT

    # The runtime calls these three from the timer: `interrupt`, `halt` if that fails a check, and
    # `wake`, whose failure it ignores. The first two may neither allocate nor call the interpreter.

    def interrupt(self) -> None:
        if self.timing != TIMING_INTERRUPT:
            return
        now_us = self._clock()
        self._due_us = wrap_add(now_us, self._timer_us)
        self._calls_left -= 1
        if self._calls_left > 0:
            if not self._holds:
                self.io.empty_fifos()
            return
        self._calls_left = self._calls_a_tick
        self._missed = self._holds != 0
        if not self._missed:
            assert self.io.has_stack()  # The program has recursed almost as far as it can.
            self._make_tick(now_us)
            if self._listening:
                self.listening_us -= self.tick_us

    def halt(self) -> None:
        """No tick follows this, and the motors have been told to stop."""
        self.timing = TIMING_POLLED
        fence()
        if self.driver is not None:
            self.driver.stop()

    def wake(self) -> None:
        """Have MicroPython run the background soon, whatever the program is doing."""
        timer = self._timer
        if timer is not None and self.timing == TIMING_INTERRUPT:  # noqa: SIM102
            if not (self._waiting or self._woken):
                timer.schedule(timer.background, 0)  # It fails while MicroPython's queue is full.
                self._woken = True

    # The background.

    def wait(self) -> None:
        """With the timer, it returns once the next tick has been made."""
        timer = self._timer
        if timer is None:
            super().wait()
            return
        ticks, started_us = self.ticks, self._clock()
        self._waiting = True
        if self._listening:  # The program has caught an exception that ended the last round.
            self._listening = False
            self._holds = 0
        while self.timing == TIMING_INTERRUPT:
            busy = self._listen()
            fence()
            if self.ticks != ticks or (self._clock() - started_us) & LARGEST > BEAT_US:
                self._waiting = False
                return
            if not busy:
                wait_for_event()  # A tick or the USB port ends this.
        timer.raise_failure()

    def tick(self) -> None:
        if self._timer is None:
            super().tick()

    def step(self) -> None:
        if self._timer is None:
            super().step()
        else:
            self.wait()

    def run_background(self) -> None:
        """Serve the host link. MicroPython calls this after `wake` has scheduled it."""
        self._woken = False
        while self.timing == TIMING_INTERRUPT and self._listen():
            fence()

    def hold(self) -> None:
        """Keep the tick from running until `release`. Holds may be nested."""
        if not self._holds and self.timing == TIMING_INTERRUPT:
            needed_us = min(self._timer_us // 2, _LONGEST_HOLD_US)
            while -_LATENCY_US < wrap_diff(self._due_us, self._clock()) < needed_us:
                fence()
        self._holds += 1
        fence()

    def release(self) -> None:
        """End a hold. If a tick became due during it, that tick is made now."""
        if self._has_paused and self._holds == 1 and self.timing == TIMING_INTERRUPT:
            self._has_paused = False
            # A whole period must follow a late tick, or the motors' reply would be missed.
            if self._missed or self._timer_us != self.period_us // self._calls_needed():
                self._start_timer()
        fence()
        self._holds -= 1
        fence()
        if self._missed and not self._holds and self.timing == TIMING_INTERRUPT:
            self._holds = 1
            fence()
            if self._missed:  # The next interrupt may have made the tick just before that hold.
                self._missed = False
                self._make_tick(self._clock())
            fence()
            self._holds = 0

    def keep_time(self) -> None:
        """With the timer, call it during a hold."""
        super().keep_time()
        self._has_paused = True

    def stop_motors(self) -> None:
        self.timing = TIMING_POLLED
        fence()
        super().stop_motors()

    def close(self, last_words: "bytes | None") -> None:
        self.timing = TIMING_POLLED
        timer = self._timer
        if timer is not None:
            timer.stop()
        super().close(last_words)

    def _listen(self) -> bool:
        """One round of the host link. Returns whether the host had sent anything."""
        if self._listening or self._holds:  # MicroPython has run this inside a round or a hold.
            return False
        started_us = self._clock()
        self._listening = self._background_ran = True
        heard = self.inbox.receive()
        if self._has_request():
            self.hold()
            micropython.heap_lock()
            self.serve()
            micropython.heap_unlock()
            self.release()
        if self._beat_in_us <= 0 and self._beat():
            self.hold()
            self.health.report()
            self.release()
        self.stream.send()
        self._listening = False
        self.listening_us = (self.listening_us + self._clock() - started_us) & LARGEST
        return heard

    def _calls_needed(self) -> int:
        return (self.period_us + _LONGEST_TIMER_US - 1) // _LONGEST_TIMER_US

    def _start_timer(self) -> None:
        """Its next tick comes one period from now."""
        timer = self._timer
        assert timer is not None
        calls = self._calls_needed()
        self._timer_us = self.period_us // calls
        timer.start(self._timer_us)
        self._calls_a_tick = self._calls_left = calls
        self.now_us = self._clock()
        self._due_us = wrap_add(self.now_us, self._timer_us)

    def _make_tick(self, now_us: int) -> None:
        self._started_us = now_us
        self._drive()
        self._note_duration()
        self.ticks = wrap_add(self.ticks, 1)

    def _is_program_alive(self) -> bool:
        """False if the background has not run since the last tick: it could miss a host's stop."""
        ran = self._background_ran or self._timer is None
        self._background_ran = False
        return ran and self.program is not None
