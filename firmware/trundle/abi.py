"""The numbers on which compiled code and the bridge agree.

`trundle flash` writes them into the modules that use them, so a board never loads this one.
"""

from trundle.compat import TYPE_CHECKING, const

if TYPE_CHECKING:
    Layout = tuple[str, str, str, tuple[int, ...]]  # a module, a class, its attributes, their codes
    Site = tuple[str, str]  # the name of the exception that a check raises, and its message

# The first argument of `enter`.
ATTACH = const(0)
PEEK = const(1)
POKE = const(2)
FIRST_METHOD = const(3)  # the root's constructor; its methods follow
MOST_ARGUMENTS = const(8)

# What an attribute holds. An array's code is its typecode.
INT = const(0)
OBJECT = const(1)
NOTHING = const(2)
HIDDEN = const(3)
FIRST_CLASS = const(128)

# The errors that a check in compiled code can find. A site is the place of such a check. The sites
# of each error are numbered from 0, since a Thumb instruction holds only a number below 256. A
# failure is reported as site × ERRORS + error.
BAD_INDEX = const(0)
IS_NONE = const(1)
ZERO_DIVISOR = const(2)
ASSERTION = const(3)
BAD_VALUE = const(4)
NO_INT = const(5)
OVERFLOW = const(6)
RAISED = const(7)
ERRORS = const(8)

# The runtime calls these methods of the bridge by number.
RUNTIME_NAMES = ("fail", "imported", "truth", "heap_is_full", "allow_ctrl_c")
