"""Sequences: arrays, bytes, and lists and tuples, which are all stored alike.

One is a header of 16 bytes with the length in its third word, and then the items. On a board that
is also how MicroPython lays out a bytearray or an array, so a port can be given one as it is.
"""

import re
import struct
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from trundle import abi
from trundle_host.board.compiler.translator import interpreter
from trundle_host.board.compiler.translator.frame import Frame
from trundle_host.board.compiler.translator.kinds import (
    BYTES,
    INT,
    ITEM_BYTES,
    PYTHON,
    Array,
    Constant,
    Instance,
    Kind,
    Refusal,
    Value,
    describe,
    join,
    literal,
)

_HEADER = 16
_FORMAT = re.compile(r"[<>](\d*[bBhHiI])*")


def table(frame: Frame, items: "bytes | array[int] | tuple[int, ...]") -> Value:
    """A sequence that is known while translating."""
    code = "B" if isinstance(items, bytes) else getattr(items, "typecode", "i")
    kind = replace(typed_array(code), least=len(items))
    item = _item_type(kind)
    words = ", ".join(f"{item} {literal(word).ir}" for word in items)
    body = f"[{len(items)} x {item}]"
    header = f"[4 x i32] [i32 0, i32 0, i32 {len(items)}, i32 0]"
    definition = f"{{[4 x i32], {body}}} {{{header}, {body} [{words}]}}"
    return Value(kind, frame.program.data((code, tuple(items)), definition), items)


def typed_array(typecode: object) -> Array:
    if typecode not in ITEM_BYTES:
        raise Refusal(f"an array's typecode must be one of {' '.join(ITEM_BYTES)}")
    return Array(str(typecode))


def holding(item: Kind) -> Array:
    """The kind of a list or a tuple."""
    if isinstance(item, Array):
        return Array(replace(item, least=0))  # An item may be replaced by a shorter one.
    if isinstance(item, Instance):
        return Array(item)
    if item not in (INT, PYTHON):
        raise Refusal(f"a sequence cannot hold {describe(item)} or None")
    return Array("i")


def new(frame: Frame, kind: Array, count: Value) -> Value:
    """Filled with zeros."""
    size = f"ptrtoint (ptr getelementptr ({_item_type(kind)}, ptr null, i32 1) to i32)"
    arguments = count.typed, f"i32 {size}", frame.site(abi.BAD_VALUE)
    made = frame.call("ptr", "new_array", *arguments)
    frame.keep_alive(made)
    return Value(replace(kind, least=count.known or 0), made)


def length(frame: Frame, sequence: Value) -> Value:
    if sequence.kind == PYTHON:
        return frame.as_int(interpreter.ask_bridge(frame, "length", sequence))
    if isinstance(sequence.kind, Constant) and isinstance(sequence.kind.value, str | tuple):
        return literal(len(sequence.kind.value))
    sequence = _require_array(frame, sequence)
    if sequence.known is not None:
        return literal(len(sequence.known))
    place = frame.compute(f"getelementptr i32, {sequence.typed}, i32 2")
    return Value(INT, frame.compute(f"load i32, ptr {place}{frame.program.alias('length')}"))


def load(frame: Frame, sequence: Value, index: Value, checked: bool = True) -> Value:
    if sequence.kind == PYTHON:
        return interpreter.ask_bridge(frame, "item", sequence, index)
    kind, place = _locate(frame, sequence, index, checked)
    item = _item_type(kind)
    word = frame.compute(f"load {item}, ptr {place}{frame.program.alias(f'[{item}]')}")
    if not isinstance(kind.item, str):
        return Value(kind.item, word)
    if item != "i32":
        word = frame.compute(f"{'s' if kind.item.islower() else 'z'}ext {item} {word} to i32")
    return Value(INT, word)


def store(frame: Frame, sequence: Value, index: Value, value: Value, checked: bool = True) -> None:
    """An int that is too wide is cut short, as MicroPython does it."""
    if sequence.kind == PYTHON:
        interpreter.ask_bridge(frame, "set_item", sequence, index, value)
        return
    if sequence.known is not None:
        raise Refusal("a table of the module cannot be changed")
    kind, place = _locate(frame, sequence, index, checked)
    item = _item_type(kind)
    if isinstance(kind.item, str):
        value = frame.as_int(value)
    elif not kind.item.optional:
        value = frame.require(value)
    if not isinstance(kind.item, str) and kind.item != join(kind.item, value.kind):
        raise Refusal(f"this sequence holds {describe(kind.item)}")
    word = value.ir if item in ("i32", "ptr") else frame.compute(f"trunc {value.typed} to {item}")
    frame.emit(f"store {item} {word}, ptr {place}{frame.program.alias(f'[{item}]')}")


@contextmanager
def counting(frame: Frame, count: Value) -> Iterator[Value]:
    """A loop over range(count), whose body is what is emitted inside the `with`."""
    counter = f"count {frame.repeats}"
    test, body, step, end = (frame.label() for _ in range(4))
    frame.store(counter, literal(0))
    frame.jump(test)
    frame.start(test)
    index = frame.load(counter)
    frame.branch(frame.compute(f"icmp slt {index.typed}, {count.ir}"), body, end)
    frame.start(body)
    try:
        with frame.loop(step, end):
            yield index
    finally:
        frame.jump(step)
        if frame.start(step):
            frame.store(counter, Value(INT, frame.compute(f"add nsw {index.typed}, 1")))
            frame.jump(test)
        frame.start(end)


def fill(
    frame: Frame, target: Value, count: Value, item: Callable[[Value], Value], start: str = "0"
) -> None:
    with counting(frame, count) as index:
        place = Value(INT, frame.compute(f"add {index.typed}, {start}"))
        store(frame, target, place, item(index), checked=False)


def concatenate(frame: Frame, first: Value, second: Value) -> Value:
    first, second = _require_array(frame, first), _require_array(frame, second)
    if not isinstance(first.kind, Array) or first.kind != second.kind:
        raise Refusal("only sequences of the same kind can be added")
    before, after = length(frame, first), length(frame, second)
    both = new(frame, first.kind, Value(INT, frame.compute(f"add {before.typed}, {after.ir}")))
    fill(frame, both, before, lambda index: load(frame, first, index, checked=False))
    fill(frame, both, after, lambda index: load(frame, second, index, checked=False), before.ir)
    return both


def pack(
    frame: Frame, form: Value, target: Value | None, offset: Value, values: Sequence[Value]
) -> Value:
    """`struct.pack_into`, or with no target `struct.pack`."""
    text = form.kind.value if isinstance(form.kind, Constant) else None
    if not (isinstance(text, str) and _FORMAT.fullmatch(text)):
        raise Refusal("a format must be constant, start with < or >, and have only b B h H i I")
    runs = re.findall(r"(\d*)(\w)", text[1:])
    sizes = [struct.calcsize(f"<{code}") for times, code in runs for _ in range(int(times or 1))]
    if len(sizes) != len(values):
        raise Refusal(f"the format takes {len(sizes)} values")
    words = [frame.as_int(value) for value in values]
    target = _require_array(frame, target or new(frame, BYTES, literal(sum(sizes))))
    if target.kind != BYTES or target.known is not None:
        raise Refusal("pack_into needs a bytearray")
    span = frame.as_int(offset).typed, f"i32 {sum(sizes)}", frame.site(abi.BAD_INDEX)
    place = frame.call("ptr", "span", target.typed, *span)
    for size, word in zip(sizes, words, strict=True):
        bits = word.ir
        if text[0] == ">":  # every target is little-endian
            swapped = frame.compute(f"call i32 @llvm.bswap.i32({word.typed})")
            bits = frame.compute(f"lshr i32 {swapped}, {32 - 8 * size}")
        place = frame.compute(f"call ptr @put_{size}(ptr {place}, i32 {bits})")
    return target


def _require_array(frame: Frame, sequence: Value) -> Value:
    sequence = frame.require(sequence)
    if not isinstance(sequence.kind, Array):
        raise Refusal(f"{describe(sequence.kind)} is used as a sequence")
    return sequence


def _locate(frame: Frame, sequence: Value, index: Value, checked: bool) -> tuple[Array, str]:
    sequence, index = _require_array(frame, sequence), frame.as_int(index)
    kind = sequence.kind
    assert isinstance(kind, Array)
    item, at = _item_type(kind), index.ir
    checked = checked and not (index.known is not None and 0 <= index.known < kind.least)
    if checked and frame.viper:  # Viper has no negative indices.
        inside = frame.compute(f"icmp ult {index.typed}, {length(frame, sequence).ir}")
        frame.check(inside, abi.BAD_INDEX)
    elif checked and item == "i32" and not frame.repeats:  # a call is shorter, and hardly slower
        arguments = sequence.typed, index.typed, frame.site(abi.BAD_INDEX)
        return kind, frame.call("ptr", "word_at", *arguments)
    elif checked:
        arguments = index.typed, length(frame, sequence).typed, frame.site(abi.BAD_INDEX)
        at = frame.call("i32", "index", *arguments)
    items = frame.compute(f"getelementptr i8, {sequence.typed}, i32 {_HEADER}")
    return kind, frame.compute(f"getelementptr {item}, ptr {items}, i32 {at}")


def _item_type(kind: Array) -> str:
    return f"i{8 * ITEM_BYTES[kind.item]}" if isinstance(kind.item, str) else "ptr"
