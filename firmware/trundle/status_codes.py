"""The numbers in the status record. They are on the wire and in logs: never reuse one."""

from trundle.compat import const

# Why the board last started.
RESET_UNKNOWN = const(0)
RESET_POWER = const(1)
RESET_PIN = const(2)
RESET_WATCHDOG = const(3)
RESET_SOFT = const(4)
RESET_SLEEP = const(5)

# What starts each tick.
TIMING_POLLED = const(0)
TIMING_INTERRUPT = const(1)
TIMING_WRONG_REGISTERS = const(2)  # It is polled, because the registers failed their check.

# What is wrong with the board's file.
TROUBLE_NONE = const(0)
TROUBLE_MISSING = const(1)
TROUBLE_DAMAGED = const(2)
TROUBLE_VERSION = const(3)
TROUBLE_UNUSABLE = const(4)  # valid, but the board lacks the memory or the driver for it
