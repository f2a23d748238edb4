"""What the translator does not understand is refused with its file, its line and the reason."""

import pytest

from support.compiling import both, source_of
from trundle_host.board.compiler.translator import OutsideSubset, translate

TEMPLATE = """
import math
SEEN = []
TABLE = (1, 2)
class A:
    LIMIT = 3
    def __len__(self): return 0
class B: pass
def again(n: int) -> int: return again(n - 1) if n else 0
class Root:
    def __init__(self): self.data = bytearray(4)
    def run(self, n: int):
        {}
"""


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("return n / 2", "divide with //"),
        ("return n * 0.5", "floats are not compiled"),
        ("return n ** 2", "a power must be of constants"),
        ("return n * 10**15", "does not fit 32 bits"),
        ("return math.isqrt(n)", "isqrt cannot be called"),
        ("return sorted(self.data)", "sorted cannot be called"),
        ("return self.data[1:]", "a slice is not compiled"),
        ("return {n: 1}", "a dict is not compiled"),
        ("return f'{n}'", "an f-string is not compiled"),
        ("return lambda: n", "a lambda is not compiled"),
        ("return [k for k in self.data if k]", "no `if`"),
        ("return SEEN", "a module's list can change"),
        ("TABLE[0] = n", "cannot be changed"),
        ("self.data += self.data", "cannot grow"),
        ("self.data.append(n)", "has no append"),
        ("x = A() if n else B()", "both an instance of A and an instance of B"),
        ("A().LIMIT = n", "belongs to the class A"),
        ("return 1 if A() else 0", "test it with `is None`"),
        ("return B().size", "never assigns B.size"),
        ("return B() == B()", "with `is`"),
        ("for k in range(0, 9, n): pass", "step must be a constant"),
        ("with self: pass", "`with` is not compiled"),
        ("global SEEN", "`global` is not compiled"),
        ("return again(n, n)", "too many positional arguments"),
        ("if n: x = 1\n        return x", "x may be read before it is assigned"),
    ],
)
def test_each_is_refused_on_its_line(statement, reason, tmp_path):
    source = source_of(tmp_path, TEMPLATE.format(statement))
    with pytest.raises(OutsideSubset) as refused:
        translate(source)
    (line,) = str(refused.value).splitlines()
    path = source.root.run.__code__.co_filename
    assert line.startswith(f"{path}:{12 + statement.count(chr(10))}: ") and reason in line


def test_every_refusal_is_named_and_none_of_their_consequences(tmp_path):
    statements = "self.x = 0.5\n        y = self.x + 1\n        return again(y) + again(n)"
    with pytest.raises(OutsideSubset) as refused:
        translate(source_of(tmp_path, TEMPLATE.format(f"again(n)\n        {statements}")))
    lines = [line.split(":", 1)[1] for line in str(refused.value).splitlines()]
    assert [line.split(" ")[:2] for line in lines] == [["8:", "recursion"], ["13:", "floats"]]


CALLING_BACK = """
def guarded(action):
    try:
        return action()
    except IndexError:
        return -1
INTERPRETED = (guarded,)
class Inner:
    def __init__(self): self.count = 0
    def doubled(self): return 2 * self.count
class Root:
    def __init__(self, port):
        self.port = port
        self.data = bytearray(4)
        self.inner = Inner()
    def fill(self):
        self.inner.count += self.port.readinto(self.data, 3) or 0
        return self.inner.count
    def _at(self): return self.data[self.inner.count]
    def safely(self): return guarded(self._at)
"""


class Port:
    answer = 3

    def readinto(self, buffer, size):
        if isinstance(self.answer, BaseException):
            raise self.answer
        buffer[:size] = b"abc"
        return self.answer


def test_compiled_and_interpreted_code_call_each_other(tmp_path):
    port = Port()
    root = both(tmp_path, CALLING_BACK)[1](port)
    assert (root.fill(), bytes(root.data), root.safely()) == (3, b"abc\0", 0)
    port.answer = None
    assert root.fill() == 3 and root.port is port
    root.inner.count = 9
    assert (root.safely(), root.inner.doubled()) == (-1, 18)
    for answer, error in (OSError(5), OSError), (1.5, TypeError), (2**40, TypeError):
        port.answer = answer
        with pytest.raises(error):
            root.fill()
    assert root.inner.count == 9
    for value in (0.5, 2**30, "9"):
        with pytest.raises(TypeError, match="cannot take this value for count"):
            root.inner.count = value
