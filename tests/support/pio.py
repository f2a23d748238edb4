"""Enough of MicroPython's `rp2` and `machine` to run our PIO program on rp2040py's PIO block."""

from types import FunctionType, SimpleNamespace

from rp2040py.simulator import Simulator
from rp2040py.utils import pio_assembler as pio

# Registers of a PIO block, from the RP2040 datasheet.
CTRL, FSTAT, RXF0, INSTR_MEM0 = 0x00, 0x04, 0x20, 0x48
SM0_EXECCTRL, SM0_SHIFTCTRL, SM0_INSTR, SM0_PINCTRL, SM_STRIDE = 0xCC, 0xD0, 0xD8, 0xDC, 0x18
PADS, PAD_INPUT_ENABLE = 0x4001_C004, 0x40


def assemble(program):
    """The program's words, for address 0."""
    labels, lines = {}, []

    def mov(target, source):
        source, operation = source if isinstance(source, tuple) else (source, pio.PIO_OP_NONE)
        lines.append(lambda: pio.pio_mov(target, source, operation))

    names = {
        **{"pins": 0, "x": 1, "y": 2, "null": 3, "osr": 7, "noblock": 0},
        **{"x_dec": pio.PIO_COND_XDEC, "not_y": pio.PIO_COND_NOTY, "y_dec": pio.PIO_COND_YDEC},
        "invert": lambda source: (source, pio.PIO_OP_INVERT),
        "label": lambda name: labels.update({name: len(lines)}),
        "mov": mov,
        "in_": lambda source, bits: lines.append(lambda: pio.pio_in(source, bits)),
        "out": lambda target, bits: lines.append(lambda: pio.pio_out(target, bits)),
        "jmp": lambda when, name: lines.append(lambda: pio.pio_jmp(labels[name], when)),
        "push": lambda block: lines.append(lambda: 0x8000 | block << 5),
    }
    FunctionType(program.__code__, names)()
    return [line() for line in lines]


def board_modules():
    """A bare chip, and the modules by which the firmware reaches it."""
    mcu = Simulator().rp2040
    block = mcu.pio[0]

    class Pin:
        IN, PULL_UP = 0, 1

        def __init__(self, number, mode, pull):
            self.number = number
            mcu.write_uint32(PADS + 4 * number, PAD_INPUT_ENABLE)

    def asm_pio(in_shiftdir, out_shiftdir):
        shifts = in_shiftdir << 18 | out_shiftdir << 19
        return lambda program: SimpleNamespace(words=assemble(program), shifts=shifts)

    class StateMachine:
        def __init__(self, number, program, frequency, in_base):
            self.number = number
            start = 32 - len(program.words)  # MicroPython loads from the top
            for at, word in enumerate(program.words, start):
                block.write_uint32(INSTR_MEM0 + 4 * at, word + start * (word >> 13 == 0))
            for register, value in (
                (SM0_EXECCTRL, 31 << 12 | start << 7),
                (SM0_SHIFTCTRL, program.shifts),
                (SM0_PINCTRL, in_base.number << 15),
                (SM0_INSTR, pio.pio_jmp(start)),
            ):
                block.write_uint32(register + SM_STRIDE * number, value)

        def active(self, on):
            block.write_uint32(CTRL, block.read_uint32(CTRL) | on << self.number)

        def get(self, words):
            for index in range(len(words)):
                while block.read_uint32(FSTAT) >> (8 + self.number) & 1:  # empty
                    block.step()
                words[index] = block.read_uint32(RXF0 + 4 * self.number)

    rp2 = SimpleNamespace(
        asm_pio=asm_pio, StateMachine=StateMachine, PIO=SimpleNamespace(SHIFT_LEFT=0, SHIFT_RIGHT=1)
    )
    return mcu, {"rp2": rp2, "machine": SimpleNamespace(Pin=Pin)}
