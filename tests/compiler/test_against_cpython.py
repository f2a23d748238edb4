"""Compiled code gives what CPython gives: the same result, or the same exception on that line."""

import operator
import random
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.compiling import both, outcome
from trundle import fixed

LARGEST = fixed.LARGEST
EDGES = [0, 1, -1, 2, -2, 31, 32, 33, 1000, -1000, LARGEST, -LARGEST, -LARGEST - 1]
small_ints = st.sampled_from(EDGES) | st.integers(-40, 40) | st.integers(-LARGEST - 1, LARGEST)

OPERATORS = {
    "add": "+", "sub": "-", "mul": "*", "floordiv": "//", "mod": "%",
    "lshift": "<<", "rshift": ">>", "and_": "&", "or_": "|", "xor": "^",
}  # fmt: skip
DIVISORS = [1, 2, 8, 1000, -1, -4, -7]


@pytest.fixture(scope="module")
def operators(tmp_path_factory):
    lines = ["class Root:", "    def __init__(self): pass"]
    for name, sign in OPERATORS.items():
        lines.append(f"    def {name}(self, a: int, b: int): return a {sign} b")
    for number, divisor in enumerate(DIVISORS):
        lines.append(f"    def over{number}(self, a: int): return a // {divisor}")
        lines.append(f"    def rest{number}(self, a: int): return a % {divisor}")
    return [cls() for cls in both(tmp_path_factory.mktemp("code"), "\n".join(lines), True)]


@given(small_ints, small_ints)
def test_each_operator_is_exact_or_traps(operators, a, b):
    python, compiled = operators
    for name in OPERATORS:
        if name == "lshift" and b > 64:
            continue
        expected = outcome(getattr(python, name), a, b)
        found = outcome(getattr(compiled, name), a, b)
        if isinstance(expected, int) and not -(2**31) <= expected < 2**31:
            assert found[0] is OverflowError
        elif expected != -(2**31):  # no small int, so it stands for None
            assert found == expected, name
    for number, divisor in enumerate(DIVISORS):
        assert getattr(compiled, f"over{number}")(a) == operator.floordiv(a, divisor)
        assert getattr(compiled, f"rest{number}")(a) == a % divisor


class Writer:
    """Writes a random method. Every number stays within 16 bits, so that no product overflows."""

    def __init__(self, seed):
        self.chance = random.Random(seed)

    def atom(self):
        number = str(self.chance.choice([0, 1, 2, 3, 7, -1, -5, 100]))
        return self.chance.choice(["a", "b", "c", "self.x", "self.link.value", number, number])

    def number(self, depth):
        if not depth:
            return self.atom()
        x, y, z = (self.number(self.chance.randrange(depth)) for _ in range(3))
        return self.chance.choice(
            [
                f"cut({x} {self.chance.choice(['+', '-', '*', '&', '|', '^'])} {y})",
                f"({x} {self.chance.choice(['//', '%'])} ({y} or {z}))",
                f"({x} >> ({y} & 63))",
                f"({x} if {self.test(depth - 1)} else {y})",
                f"({x} and {y} or {z})",
                f"{self.chance.choice(['min', 'max'])}({x}, {y}, {z})",
                f"cut(abs({x}) + -{y} + ~{z})",
                f"self.{self.chance.choice(['words', 'halves', 'data'])}[{x} % 11 - 5]",
                f"self._bump({x})",
                f"int({self.test(depth - 1)})",
            ]
        )

    def test(self, depth):
        x, y, z = (self.number(depth) for _ in range(3))
        first, second = (self.chance.choice(["<", "<=", "==", "!=", ">", ">="]) for _ in "12")
        return self.chance.choice(
            [
                f"({x} {first} {y})",
                f"({x} {first} {y} {second} {z})",
                f"(not {x} or {y} {first} {z})",
                f"({x} {self.chance.choice(['in', 'not in'])} (1, 3, 7))",
                "(self.link is None)",
                f"bool({x})",
            ]
        )

    def block(self, depth, looping):
        return [line for _ in range(self.chance.randint(1, 3)) for line in self.one(depth, looping)]

    def one(self, depth, looping):
        chance = self.chance

        def inside(looping):
            return ["    " + line for line in self.block(depth - 1, looping)]

        place = chance.choice(["a", "b", "c", "self.x", f"self.words[{self.atom()} % 5]"])
        kind = chance.randrange(10 if depth else 6)
        if kind < 2:
            return [f"{place} = {self.number(2)}"]
        if kind == 2:
            return [f"{place} {chance.choice(['^=', '&=', '|='])} {self.number(2)}"]
        if kind == 3:
            return [f"a, {place} = {self.number(1)}, {self.number(1)}"]
        if kind == 4:
            return [f"self.link = None if {self.number(1)} == 7 else self.other"]
        if kind == 5:
            way = chance.choice(["break", "continue"]) if looping else f"return {self.number(1)}"
            return [f"if {self.test(1)}:", f"    {way}"]
        if kind < 8:
            return [f"if {self.test(1)}:", *inside(looping), "else:", *inside(looping)]
        if kind == 8:
            bounds = f"{self.atom()} % 7, {self.atom()} % 9, {chance.choice([1, 2, -1, -3])}"
            return [f"for c in range({bounds}):", *inside(True)]
        turns = f"turns{depth}"
        return [
            f"{turns} = 3",
            f"while {turns} and {self.test(0)}:",
            f"    {turns} -= 1",
            *inside(True),
        ]


PRELUDE = """
from array import array
def cut(number: int) -> int:
    return (number + 0x8000 & 0xFFFF) - 0x8000
class Link:
    def __init__(self):
        self.value = 5
class Root:
    def __init__(self):
        self.x = 1
        self.link = self.other = Link()
        self.words = array("i", range(-2, 3))
        self.halves = array("h", (-300, 2, -1, 4, 5))
        self.data = bytearray((255, 128, 3, 4, 5))
    def _bump(self, number: int) -> int:
        self.x = cut(3 * self.x + number)
        return self.x
"""


@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.soak) for seed in range(2, 40))]
)
def test_random_programs(seed, tmp_path):
    writer, lines = Writer(seed), [PRELUDE]
    for number in range(12):
        lines.append(f"    def run{number}(self, a: int, b: int, c: int):")
        body = [*writer.block(2, False), *writer.block(2, False), "return cut(a + 3 * b + 5 * c)"]
        lines += [" " * 8 + line for line in body]
    classes = both(tmp_path, "\n".join(lines))
    kinds = set()
    for number in range(12):
        for _ in range(30):
            arguments = [writer.chance.randint(-(2**n), 2**n) for n in (2, 4, 14)]
            writer.chance.shuffle(arguments)
            python, compiled = (cls() for cls in classes)
            expected = outcome(getattr(python, f"run{number}"), *arguments)
            assert outcome(getattr(compiled, f"run{number}"), *arguments) == expected
            assert (compiled.x, list(compiled.words)) == (python.x, list(python.words))
            kinds.add(expected[0] if isinstance(expected, tuple) else int)
    assert int in kinds and len(kinds) > 1


FORMATS = ("<bBhHiI", ">bBhHiI", "<2hB3i")


@pytest.fixture(scope="module")
def packer(tmp_path_factory):
    lines = ["from struct import pack_into", "class Root:"]
    lines.append("    def __init__(self): self.data = bytearray(24)")
    for number, text in enumerate(FORMATS):
        lines.append(f"    def pack{number}(self, at: int, a, b, c, d, e, f):")
        lines.append(f"        pack_into({text!r}, self.data, at, a, b, c, d, e, f)")
    return both(tmp_path_factory.mktemp("code"), "\n".join(lines))[1]


@given(st.integers(-30, 30), st.integers(0, 2), st.binary(min_size=20, max_size=20))
def test_pack_into(packer, at, number, noise):
    values = [n >> 2 if abs(n) >> 16 else n for n in struct.unpack_from(FORMATS[number], noise)]
    expected, compiled = bytearray(24), packer()
    try:
        struct.pack_into(FORMATS[number], expected, at, *values)
    except struct.error:
        with pytest.raises(IndexError):
            getattr(compiled, f"pack{number}")(at, *values)
    else:
        getattr(compiled, f"pack{number}")(at, *values)
    assert bytes(compiled.data) == expected


OBJECTS = """
from array import array
from struct import pack
TABLE = bytes((3, 1, 4))
class Shape:
    SIDES = 0
    def __init__(self, size: int = 2, *, tilt: "int | None" = None):
        self.size = size
        self.tilt = tilt
    @staticmethod
    def twice(number: int) -> int:
        return 2 * number
    @property
    def rim(self) -> int:
        return self.SIDES * self.size
    def score(self) -> int:
        return self.rim + (0 if self.tilt is None else self.tilt)
class Square(Shape):
    SIDES = 4
    def score(self) -> int:
        return self.twice(super().score())
class Root:
    def __init__(self, count: int):
        self.squares = [Square(size, tilt=size or None) for size in range(count)]
        self.plain = Shape()
        self.method = self.plain.score
        self.bytes = bytearray(pack(">H", count) + TABLE + bytes(count))
        self.ones = array("H", [1] * 2 * count)
    def total(self):
        total = self.method() + max(TABLE) + len(self.ones)
        for index, square in enumerate(self.squares):
            total += index * square.score()
        for byte in self.bytes:
            total = 3 * total + byte
        return total
    def tilt_of(self, index: int):
        return self.squares[index].tilt + 1
    def unset(self, assign: int):
        if assign:
            self.late = Shape(9)
        return self.late.size
    def insist(self, number: int):
        assert number > 0
        if number > 5:
            raise ValueError("too many")
        first, second = array("i", range(number))
        return first - second
"""


def test_classes_lists_and_each_failed_check(tmp_path):
    classes = both(tmp_path, OBJECTS)
    for count in (0, 1, 4):
        python, compiled = (cls(count) for cls in classes)
        assert compiled.total() == python.total()
        for name, numbers in ("unset", (0, 1, 0)), ("insist", range(7)), ("tilt_of", (1, -1, 4)):
            for number in numbers:
                expected = outcome(getattr(python, name), number)
                if expected == (TypeError, 36):
                    expected = AttributeError, 36  # any use of None is this
                assert outcome(getattr(compiled, name), number) == expected
    assert outcome(compiled.tilt_of, 0) == (AttributeError, 36)


VIPER = """
from trundle.compat import micropython, ptr8

@micropython.viper
def item(buffer: object, index: int) -> int:
    return ptr8(buffer)[index]

class Root:
    def __init__(self):
        self.data = bytearray(b"abc")

    def item(self, index: int):
        return item(self.data, index)
"""


def test_a_viper_pointer_reaches_nothing_outside_its_buffer(tmp_path):
    compiled = both(tmp_path, VIPER)[1]()
    found = [outcome(compiled.item, index) for index in range(-1, 4)]
    assert found == [(IndexError, 5), *b"abc", (IndexError, 5)]


LENGTHS = """
def third(items):
    return items[2]

class Root:
    def __init__(self):
        self.long = self.changing = [1, 2, 3]
        self.rows = [[1, 2, 3], [4, 5, 6]]
    def of_the_long(self):
        return third(self.long) + self.long[2]
    def beyond(self):
        return self.long[3]
    def of_a_short(self):
        return third([1, 2])
    def of_the_changing(self):
        return self.changing[2]
    def of_a_row(self):
        return self.rows[1][2]
    def shorten(self):
        self.changing = self.rows[1] = [7]
"""


def test_a_constant_index_is_checked_wherever_a_shorter_sequence_can_come(tmp_path):
    calls = (
        "of_the_long beyond of_a_short of_the_changing of_a_row shorten of_the_changing of_a_row"
    )
    expected, found = (
        [outcome(getattr(root, name)) for name in calls.split()]
        for root in (cls() for cls in both(tmp_path, LENGTHS))
    )
    assert found == expected
    assert sum(isinstance(each, tuple) and each[0] is IndexError for each in found) == 4
