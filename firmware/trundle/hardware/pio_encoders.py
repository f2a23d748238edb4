"""Quadrature counting in PIO, all four edges, at no cost to the processor.

The program counts whole cycles in x: one up when A rises with B low, one down when A falls with B
low. It publishes x above the two pins that it sampled, which give the quarter within the cycle. So
it needs no jump table, and can be loaded at any address.
"""

# The assembler gives the program its names.
# ruff: noqa: F821
# mypy: disable-error-code="name-defined, untyped-decorator"

import rp2
from machine import Pin

from trundle.compat import const

_CLOCK_HZ = const(12_500_000)  # a sample takes at most 12 cycles: a million counts a second


@rp2.asm_pio(in_shiftdir=rp2.PIO.SHIFT_RIGHT, out_shiftdir=rp2.PIO.SHIFT_RIGHT)
def quadrature() -> None:
    # A was low.
    mov(osr, pins)
    in_(osr, 2)
    out(y, 1)
    jmp(not_y, "publish_low")
    out(y, 1)
    jmp(y_dec, "publish_high")
    mov(x, invert(x))  # PIO can only count down
    jmp(x_dec, "counted")
    label("counted")
    mov(x, invert(x))
    label("publish_high")
    in_(x, 28)
    in_(null, 2)  # 30 bits in all: a small int
    push(noblock)

    # A was high.
    mov(osr, pins)
    in_(osr, 2)
    out(y, 1)
    jmp(y_dec, "publish_high")
    out(y, 1)
    jmp(y_dec, "publish_low")
    jmp(x_dec, "publish_low")
    label("publish_low")
    in_(x, 28)
    in_(null, 2)
    push(noblock)


def start(number: int, pin_numbers: "tuple[int, int]") -> "rp2.StateMachine":
    """Count on these pins with the state machine of this number. `PioCounts` reads it."""
    a, b = pin_numbers
    if b != a + 1:
        raise ValueError("an encoder's B must be on the pin after its A")
    Pin(b, Pin.IN, Pin.PULL_UP)
    machine = rp2.StateMachine(number, quadrature, _CLOCK_HZ, in_base=Pin(a, Pin.IN, Pin.PULL_UP))
    machine.active(1)
    return machine
