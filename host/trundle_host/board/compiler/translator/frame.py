"""One function while it is translated: its blocks, its local variables and its checks."""

import ast
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from types import FunctionType
from typing import NoReturn

from trundle import abi
from trundle_host.board.compiler.translator import kinds
from trundle_host.board.compiler.translator.kinds import (
    INT,
    NONE,
    NONE_AS_INT,
    PYTHON,
    Array,
    Constant,
    Instance,
    Int,
    Kind,
    Missing,
    Refusal,
    Unreachable,
    Value,
    ir_type,
)
from trundle_host.board.compiler.translator.program import Program

RESULT = "return"  # no variable can have this name


class Frame:
    def __init__(
        self,
        program: Program,
        function: FunctionType,
        key: Hashable,
        evaluate: "Callable[[Frame, ast.expr], Value]",
    ) -> None:
        self.program = program
        self.function = function
        self.key = key  # the function and the kinds of its arguments
        self.line = function.__code__.co_firstlineno
        self.open = True  # the present block can be reached, and has not ended
        self.loops: list[tuple[str, str]] = []  # where `continue` and `break` go
        self.repeats = 0  # how many of those are real loops, and not unrolled
        self.bound: dict[str, Value] = {}  # variables of comprehensions and of unrolled loops
        self.most_arguments = 0  # of any call into the interpreter
        self.refused = False
        self.is_fresh = (
            False  # This statement is a constructor's own, on memory that began as zeros.
        )
        # The `file:line` at which it, or a function that it calls, first needs the interpreter.
        self.needs_interpreter = ""
        self.viper = False  # A viper function is time-critical, so it is compiled for speed.
        self._evaluate = evaluate
        self._lines: list[str] = []
        self._numbers = count()
        self._slots: dict[str, None] = {}
        # The variables that are assigned on every path to here.
        self._assigned: frozenset[str] = frozenset()
        self._reached: dict[str, frozenset[str]] = {}

    def evaluate(self, node: ast.expr) -> Value:
        return self._evaluate(self, node)

    def refuse(self, refusal: Refusal) -> None:
        """Record the refusal, and go on as if the statement were not there."""
        found = self.program.missing if isinstance(refusal, Missing) else self.program.refusals
        if refusal.args:
            found[f"{self._where()}: {refusal}"] = None
        self.open = self.refused = True

    def emit(self, instruction: str) -> None:
        self._lines.append(f"  {instruction}")

    def compute(self, instruction: str) -> str:
        name = f"%t{next(self._numbers)}"
        self.emit(f"{name} = {instruction}")
        return name

    def call(self, returns: str, symbol: str, *arguments: str) -> str:
        """Call something that may fail, and leave at once if it did."""
        result = self.compute(f"call {returns} @{symbol}({', '.join(arguments)})")
        if (where := self.program.needs_interpreter.get(symbol)) is not None:
            self.needs_interpreter = self.needs_interpreter or where or self._where()
        going_on = self.label()
        self.branch(self.compute("call i1 @failed()"), "failed", going_on)
        self.start(going_on)
        return result

    def keep_alive(self, pointer: str) -> None:
        """Keep the start of a new object on the stack until this function returns.

        LLVM may keep only a pointer into an object's middle, which MicroPython's collector ignores.
        """
        slot = f"kept {next(self._numbers)}"
        self._slots[slot] = None
        self.emit(f'store volatile ptr {pointer}, ptr %"{slot}."')

    def label(self) -> str:
        return f"b{next(self._numbers)}"

    def start(self, label: str) -> bool:
        """Begin a block, unless nothing jumps to it."""
        self.open = label in self._reached
        if self.open:
            self._assigned = self._reached[label]
            self._lines.append(f"{label}:")
        return self.open

    def jump(self, label: str) -> None:
        if self.open:
            self._end(f"br label %{label}", label)

    def branch(self, condition: str, yes: str, no: str) -> None:
        if condition in ("true", "false"):
            self.jump(yes if condition == "true" else no)
        else:
            self._end(f"br i1 {condition}, label %{yes}, label %{no}", yes, no)

    @contextmanager
    def at(self, node: ast.expr | ast.stmt) -> Iterator[None]:
        """Set the present line. After a refusal it is not restored, so the report can name it."""
        outer, self.line = self.line, node.lineno
        yield
        self.line = outer

    @contextmanager
    def loop(self, again: str, end: str, unrolled: bool = False) -> Iterator[None]:
        self.loops.append((again, end))
        self.repeats += not unrolled
        try:
            yield
        finally:
            self.loops.pop()
            self.repeats -= not unrolled

    def site(self, error: int) -> str:
        """The number from which the bridge learns where this error happened."""
        return f"i32 {self.program.site(self.function.__module__, self.line, error)}"

    def fail(self, error: int) -> NoReturn:
        self.emit(f"call void @fail({self.site(error)}, i32 {error})")
        self.jump("failed")
        raise Unreachable

    def check(self, condition: str, error: int) -> None:
        good, bad = self.label(), self.label()
        self.branch(condition, good, bad)
        if self.start(bad):
            self.emit(f"call void @fail({self.site(error)}, i32 {error})")
            self.jump("failed")
        if not self.start(good):
            raise Unreachable

    def is_set(self, value: Value) -> str:
        """The condition that a value is not None."""
        if value.kind == NONE:
            return "false"
        if value.kind != PYTHON and not getattr(value.kind, "optional", False):
            return "true"
        none = NONE_AS_INT if isinstance(value.kind, Int) else "null"
        return self.compute(f"icmp ne {value.typed}, {none}")

    def require(self, value: Value) -> Value:
        """The same value, checked not to be None. The interpreter checks its own objects."""
        if value.kind != PYTHON:
            self.check(self.is_set(value), abi.IS_NONE)
        if isinstance(value.kind, Int | Instance | Array):
            return replace(value, kind=replace(value.kind, optional=False))
        return value

    def as_int(self, value: Value) -> Value:
        if value.kind == PYTHON:
            return Value(INT, self.call("i32", "unbox_int", value.typed, self.site(abi.NO_INT)))
        value = self.require(value)
        if value.kind != INT:
            raise Refusal(f"{kinds.describe(value.kind)} is used as an int")
        return value

    def convert(self, value: Value, kind: Kind) -> Value:
        """Convert a value to `kind`, which `join` has made from the value's own kind."""
        if isinstance(kind, Int) and value.kind == NONE:
            return Value(kind, str(NONE_AS_INT))
        if isinstance(kind, Int) and value.kind == PYTHON:
            return self.as_int(value)
        return Value(kind, value.ir)

    def has_local(self, name: str) -> bool:
        code = self.function.__code__
        return name in code.co_varnames or name in code.co_cellvars

    def store(self, name: str, value: Value) -> None:
        if name in self.bound:
            raise Refusal(f"{name} counts a loop over constants, so it cannot be assigned")
        value = self.convert(value, self.program.widen((self.key, name), value.kind))
        self._slots[name] = None
        self.emit(f'store {value.typed}, ptr %"{name}."')
        self._assigned |= {name}

    def load(self, name: str) -> Value:
        if name not in self._assigned:
            raise Missing(f"{name} may be read before it is assigned")
        kind = self.program.kinds[self.key, name]
        if isinstance(kind, Constant):
            return Value(kind)
        return Value(kind, self.compute(f'load {ir_type(kind)}, ptr %"{name}."'))

    def leave(self, value: Value) -> None:
        self.store(RESULT, value)
        self.jump(RESULT)

    def finish(self, symbol: str, parameters: list[str]) -> Kind | None:
        """Add the function to the program. Returns its result's kind; None if it never returns."""
        result = self.load(RESULT) if self.start(RESULT) else None
        returns = ir_type(result.kind) if result else "ptr"
        if result:
            self.emit(f"ret {result.typed}")
        if self.needs_interpreter:
            self.program.needs_interpreter[symbol] = self.needs_interpreter
        slots = [f'  %"{name}." = alloca ptr' for name in self._slots]
        self.program.definitions += [
            f"define internal {returns} @{symbol}({', '.join(parameters)}) #{self.viper:d} {{",
            *slots,
            f"  %arguments = alloca [{self.most_arguments} x ptr]",
            *self._lines,
            f"failed:\n  ret {returns} zeroinitializer\n}}",
        ]
        return result.kind if result else None

    def _where(self) -> str:
        return f"{self.function.__code__.co_filename}:{self.line}"

    def _end(self, instruction: str, *labels: str) -> None:
        self.emit(instruction)
        self.open = False
        for label in labels:
            self._reached[label] = self._reached.get(label, self._assigned) & self._assigned
