"""One compiled build for the tests: the loop with any driver, and a core that stands alone.

It raises OverflowError where a result does not fit 32 bits, which CPython would not notice.
"""

from array import array
from dataclasses import replace
from functools import cache, lru_cache
from itertools import count
from pathlib import Path

from platformdirs import user_cache_path

from support.builds import one_at_a_time
from trundle.codes import COMMAND_WORDS
from trundle.config import Config
from trundle.core import Core
from trundle.loop_stages import LoopStages
from trundle_host.board.compiler import build, firmware
from trundle_host.board.compiler.host import load
from trundle_host.runtimes.cpython import MemoryBoard
from trundle_host.runtimes.native import loop_class

# Tests read these after every tick, and one array is far quicker to read than each attribute.
_OUTPUTS = (
    *("state", "braking", "faults", "v_um_s", "w_urad_s", "left_counts_s", "right_counts_s"),
    *("x_um", "y_um", "heading_urad", "odom_x_um", "odom_y_um", "odom_heading_urad", "segment"),
    *("path_error_um", "measured_mm_s", "measured_mrad_s", "sigma_100um"),
    *("sigma_100urad", "stops", "held", "warnings", "to_next_um", "at_node", "dock"),
)
_OUTPUT_COUNT = len(_OUTPUTS)
_CORES_IN_A_LOAD = 50
_numbers = count()


class Stages(LoopStages):
    """The lone core is part of the loop's build, as a build of its own would take as long again."""

    def begin_alone(self, words, mode, x_um, y_um, heading_urad, latches):
        config = Config(array("i", words))
        self.lone_core = Core(
            config, int(mode), int(x_um), int(y_um), int(heading_urad), int(latches)
        )
        self.lone_command = array("i", [0] * COMMAND_WORDS)
        self.lone_outputs = array("i", [0] * (1 + _OUTPUT_COUNT))
        self._show_outputs()

    def tick_alone(self, now_us, left, right, flags, length, gyro_urad):
        self.lone_core.tick(
            int(now_us),
            int(left),
            int(right),
            int(flags),
            self.lone_command,
            int(length),
            int(gyro_urad),
        )
        self._show_outputs()

    def _show_outputs(self):
        core, outputs = self.lone_core, self.lone_outputs
        outputs[0] = core.outbox.size
        outputs[1] = core.state
        outputs[2] = core.braking
        outputs[3] = core.faults
        outputs[4] = core.v_um_s
        outputs[5] = core.w_urad_s
        outputs[6] = core.left_counts_s
        outputs[7] = core.right_counts_s
        outputs[8] = core.x_um
        outputs[9] = core.y_um
        outputs[10] = core.heading_urad
        outputs[11] = core.odom_x_um
        outputs[12] = core.odom_y_um
        outputs[13] = core.odom_heading_urad
        outputs[14] = core.segment
        outputs[15] = core.path_error_um
        outputs[16] = core.measured_mm_s
        outputs[17] = core.measured_mrad_s
        outputs[18] = core.sigma_100um
        outputs[19] = core.sigma_100urad
        outputs[20] = core.stops
        outputs[21] = core.held
        outputs[22] = core.warnings
        outputs[23] = core.to_next_um
        outputs[24] = core.at_node
        outputs[25] = core.dock


@cache
def _build():
    fingerprint = build._fingerprint(Path(__file__).read_bytes())
    path = user_cache_path("trundle") / f"{fingerprint}.tick"
    with one_at_a_time(__name__):
        if (found := build._read(path)) is None:
            tick = firmware.source(firmware.Options(None, trap_overflow=True))
            source = replace(
                tick,
                root=Stages,
                methods=(*tick.methods, "begin_alone", "tick_alone"),
                compiled=(*tick.compiled, __name__),
            )
            build._write(path, found := build.compile_source(source, build.HOST))
    return found


def trapping_loop(board):
    """`Loop(board)` on machine code, with its motor driver left to the interpreter."""
    return loop_class(load(_build()))(board)


@lru_cache(maxsize=1)
def _shared_load(turn):
    """Loading takes as long as 400 ticks, but a load frees no memory until all its cores end."""
    return load(_build())


class _Outbox:
    def __init__(self, data):
        self.data, self.size = data, 0


class CompiledCore:
    """It stands in for `Core`. A test that patches or changes a core needs the interpreted one."""

    def __init__(self, config, *start):
        self.config = config
        self._start, self._inputs = start, []
        self._stages = stages = _shared_load(next(_numbers) // _CORES_IN_A_LOAD)(MemoryBoard())
        stages.begin_alone(config.values(), *start)
        self._core, self._tick = stages.lone_core, stages.tick_alone
        self._command, self._outputs = stages.lone_command, stages.lone_outputs
        self.outbox = _Outbox(self._core.outbox.data)
        self._take_outputs()

    def tick(self, now_us, left, right, flags, command, length, gyro_urad=0):
        words = array("i", command[:length]) if length else ()
        if length:
            self._command[:length] = words
        self._inputs.append((now_us, left, right, flags, words, length, gyro_urad))
        self._tick(now_us, left, right, flags, length, gyro_urad)
        self._take_outputs()

    def _take_outputs(self):
        self.outbox.size, *outputs = self._outputs
        vars(self).update(zip(_OUTPUTS, outputs, strict=True))

    def __getattr__(self, name):
        return getattr(self._core, name)

    def __reduce__(self):
        """Machine code's memory cannot be copied, so the copy is given the same ticks."""
        return CompiledCore, (self.config, *self._start), self._inputs

    def __setstate__(self, inputs):
        for arguments in inputs:
            self.tick(*arguments)
