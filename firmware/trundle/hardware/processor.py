"""Processor instructions that Python lacks. The compiler replaces each call with one."""


def peek(address: int) -> int:
    """Read a 32-bit register. An address or a value with its top bit set is a negative number."""
    raise NotImplementedError


def poke(address: int, value: int) -> None:
    raise NotImplementedError


def stack_pointer() -> int:
    raise NotImplementedError


def fence() -> None:
    """The compiler moves no read or write of memory across this, so an interrupt sees the order."""


def wait_for_event() -> None:
    """Sleep until an interrupt, or not at all if one has come since this was last called."""
    raise NotImplementedError
