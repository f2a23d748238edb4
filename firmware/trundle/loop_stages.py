"""The stages of a tick: read the board, give the core one tick, and write to both links.

This class and all that it reaches is what `trundle flash` compiles; see docs/compiler.md.
"""

from array import array

from trundle import setup
from trundle.board import NAP_US
from trundle.codes import COUNTS_VALID, GYRO_HEARD, HOST_HEARD, MODE_DRIVE, MOTOR_HEARD
from trundle.compat import TYPE_CHECKING, const, micropython
from trundle.config import Config
from trundle.fixed import LARGEST, wrap_add, wrap_diff
from trundle.link.health import BEAT_US, Health
from trundle.link.inbox import NO_SESSION, Inbox
from trundle.link.requests import Requests
from trundle.link.stream import Stream
from trundle.link.telemetry import Telemetry
from trundle.loop_state import LoopState
from trundle.ranges import fits

if TYPE_CHECKING:
    from trundle.board import BaseBoard, Encoders, Gyro
    from trundle.drivers.base import BaseDriver
    from trundle.mailbox import Mailbox

_LISTEN_MARGIN_US = const(1000)  # an interpreted read of a console can take nearly this long
_LONGEST_RECORDED_US = const(0xFFFF)
_ALL_HEARD = COUNTS_VALID | MOTOR_HEARD | HOST_HEARD | GYRO_HEARD


class LoopStages(LoopState):
    """The polled loop: its owner calls `wait` and `tick` in turn, or a simulator calls `step`."""

    def __init__(self, board: "BaseBoard") -> None:
        super().__init__(board)
        # Looked up once: a board's methods are several base classes away.
        self._clock = self.io.now_us
        self._stop_pins = self.io.stop_pins
        port = self.port = board.open_host()
        self._nap_us = int(board.longest_nap_us(port))
        self.stream = Stream(board, port)
        self.inbox = Inbox(board, port, self.stream)
        self.telemetry = Telemetry(self.stream)
        self.health = Health(self, self.inbox, self.telemetry)
        self.requests = Requests(self, self.inbox, self.telemetry, self.health)
        self.encoders: Encoders | None = None
        self.gyro: Gyro | None = None
        self._held_flags = self._held_urad = 0  # The gyro's sample, while it waits for its counts.
        self._counts_are_old = False
        self._beat_in_us = 0
        # The benchmark puts its own time, counts and gyro angle here. The motors then stand still.
        self.bench_inputs = array("i", [-1, 0, 0, 0])
        self.failure = setup.failure_of(self._configure)  # why the robot can only stand
        self.health.note_start(setup.trouble_of(self.failure))
        self.keep_time()

    def step(self) -> None:
        micropython.heap_lock()
        self.inbox.receive()
        micropython.heap_unlock()
        self.tick()

    def wait(self) -> None:
        """Listen to the host until the next tick is due, so that its bytes delay no motor frame."""
        micropython.heap_lock()
        margin_us = min(_LISTEN_MARGIN_US, self.period_us // 4)
        while True:
            heard = self.inbox.receive()
            if heard:
                self.stream.send()
            early_us = wrap_diff(self._due_us, self._clock())
            if early_us <= margin_us or early_us > self.period_us:
                break
            if not heard:
                nap_us = NAP_US if self.stream.unsent() else self._nap_us
                self.board.sleep_us(min(early_us - margin_us, nap_us))
        if 0 < early_us <= margin_us:
            self.board.sleep_us(early_us)
        elif abs(early_us) > self.period_us // 4:
            # It is too late to catch up, as shortened ticks would miss the motors' replies.
            self._due_us = self._clock()
        self._due_us = wrap_add(self._due_us, self.period_us)
        micropython.heap_unlock()

    def tick(self) -> None:
        micropython.heap_lock()
        self._started_us = self._clock()
        served = self.serve()
        self._drive()
        # A tick that has served a request is long already, so the beat may wait for the next.
        if self._beat_in_us <= (-self.period_us if served else 0) and self._beat():
            self.health.report()
        self.stream.send_burst()
        self._note_duration()
        micropython.heap_unlock()

    def serve(self) -> bool:
        """Serve the host's request, if one can be served. The heap must be locked."""
        if not self._has_request():
            return False
        self.requests.serve()
        if self.replayer is not None:
            self.io.feed_watchdog()  # A batch may take far longer than a period.
        return True

    def _has_request(self) -> bool:
        """A request waits until the core has taken the command before it."""
        return self.inbox.request != 0 and not self.length and self.handover.is_done()

    def _drive(self) -> None:
        """The part of a tick that cannot wait: read the robot, run the core, write the motors."""
        self._beat_in_us = max(self._beat_in_us - self.period_us, -BEAT_US)
        core, driver, program = self.core, self.driver, self.program
        if core is None or driver is None or self.replayer is not None:
            if driver is not None:
                driver.poll()
                driver.stop()
            return
        if not self.length and not self.handover.is_done():
            self.give_command(self.handover.take(self.command))
        elif not self.length and program is not None:
            self.give_command(program.take(self.command))
        self._read(driver)
        benched = self.bench_inputs[0] >= 0
        if benched:
            self.give_inputs(_ALL_HEARD, self.bench_inputs)
        self.control()
        if benched:
            driver.send(0, 0)
            self.now_us = self._started_us
        else:
            driver.send(core.left_counts_s, core.right_counts_s)
        if program is not None:
            program.note_tick(core)
        self.requests.record_tick()

    def _read(self, driver: "BaseDriver") -> None:
        self.health.note_interval((self._started_us - self.now_us) & LARGEST)
        self.now_us = self._started_us
        encoders = self.encoders
        if encoders is None:
            flags = driver.poll()
            self.left = driver.left
            self.right = driver.right
        else:
            encoders.read()
            flags = driver.poll() & MOTOR_HEARD | COUNTS_VALID
            self.left = encoders.left
            self.right = encoders.right
        gyro = self.gyro
        if gyro is not None:
            sample_flags = gyro.poll()
            if self._counts_are_old:
                # Counts that were asked for in the last tick go with that tick's sample. With a
                # newer one, each curve would turn too early and leave the pose beside the truth.
                flags |= self._held_flags
                self.gyro_urad = self._held_urad
                self._held_flags = sample_flags
                self._held_urad = gyro.angle_urad
            else:
                flags |= sample_flags
                self.gyro_urad = gyro.angle_urad
        # A host that only watches is no heartbeat for the one that gave the commands.
        if (self.requests.in_command and self.inbox.take_heard()) or self._is_program_alive():
            flags |= HOST_HEARD
        self.flags = flags | self._stop_pins()

    def _is_program_alive(self) -> bool:
        """In the polled loop the program makes each tick, so a tick shows that it is alive."""
        return self.program is not None

    def _beat(self) -> bool:
        """The slow chores. Returns whether it is time for the status record."""
        self._beat_in_us += BEAT_US
        self.io.feed_watchdog()
        return self.health.beat()

    def _note_duration(self) -> None:
        if self.replayer is None:
            tick_us = (self._clock() - self._started_us) & LARGEST
            self.tick_us = min(tick_us, _LONGEST_RECORDED_US)
            self.health.note_tick(tick_us)

    # For a program on the board.

    def open_mailbox(self) -> "Mailbox":
        """Needs the heap."""
        from trundle.mailbox import Mailbox

        self.program = mailbox = Mailbox()
        return mailbox

    def make_room_for_nodes(self, words: int) -> None:
        """Needs the heap. Compiled code can read only the arrays that it has made itself."""
        assert self.program is not None
        self.program.nodes = array("i", [0] * words)

    # The start and the end of a run.

    def start_watchdog(self) -> None:
        self.board.start_watchdog()
        self.keep_time()

    def stop_motors(self) -> None:
        if self.driver is not None:
            self.driver.stop()
        driver = self.flashed_driver
        if driver is not None and driver.FRAME_GAP_US:
            # The controller may have ignored that stop, if it came too soon after the last frame.
            self.board.sleep_us(driver.FRAME_GAP_US)
            driver.stop()

    def close(self, last_words: "bytes | None") -> None:
        """Needs the heap."""
        self.before_long_job()  # Bare motors go off, even if a second Ctrl-C cut their stop short.
        self.board.close()
        if last_words is not None and self.inbox.session != NO_SESSION:
            self.stream.send_last_words(bytes(last_words))

    def _configure(self) -> None:
        file = setup.load_file(self.board.config_path)
        config = Config(array("i", file.words))
        # With the wrong driver, speeds would be taken for duties.
        if not fits(config) or (file.driver == "pwm") != (config.wheel_loop != 0):
            setup.refuse_file()
        self.open_motor(file, config)
        assert self.driver is not None
        self.driver.stop()
        if file.counts_from == "pins":
            self.encoders = setup.open_encoders(self.io)
        else:
            self._counts_are_old = file.driver != "hoverboard"  # It sends them without being asked.
        if config.gyro_driver:
            self.gyro = setup.open_gyro(self.io, config.gyro_driver)
        self.rebuild(config, MODE_DRIVE, 0, 0, 0, 0)
        assert self.core is not None
        self.core.estimate.pose_known = False
