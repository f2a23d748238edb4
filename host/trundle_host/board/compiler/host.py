"""Runs compiled code in this process, with CPython as its interpreter. See runtime/host.ll."""

import ctypes
import struct
import sys
import threading
from collections.abc import Callable, Sequence
from ctypes import CFUNCTYPE, POINTER, c_int, c_int32, c_ssize_t
from typing import Any

import llvmlite.binding as llvm

from trundle.bridge import Bridge
from trundle_host.board.compiler.build import Build
from trundle_host.board.compiler.machine import HOST, target_machine

_ALLOCATE = CFUNCTYPE(c_ssize_t, c_int)
_ATTRIBUTE = CFUNCTYPE(c_ssize_t, c_ssize_t, c_int)
_INVOKE = CFUNCTYPE(c_ssize_t, c_ssize_t, c_int, c_int, POINTER(c_ssize_t))
_ENTER = CFUNCTYPE(c_ssize_t, POINTER(c_ssize_t))
_HEADER = 16
_LARGEST_INT = 1 << 60


def load(build: Build) -> Any:
    """The root class of a build for the host. Its memory is freed when it and its objects are."""
    bridge = Bridge(_Process(build).enter, build.layouts.__getitem__, build.site)
    return bridge.root(build.methods)


class _Process:
    def __init__(self, build: Build) -> None:
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine(HOST))
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(build.code))
        self._engine.finalize_object()
        find = self._engine.get_global_value_address
        self._enter = _ENTER(self._engine.get_function_address("enter_from_host"))
        self._has_failed = c_int32.from_address(find("has_failed"))
        self._error: BaseException | None = None
        self._main_thread = threading.main_thread().ident
        self._memory: list[object] = []
        self._objects: list[Any] = list(build.names)
        self._words: dict[int, int] = {}  # by the id of an object
        self._arrays: dict[int, memoryview] = {}
        self._callbacks = (
            _ALLOCATE(self._guarded(self._allocate)),
            _ATTRIBUTE(self._guarded(self._attribute)),
            _INVOKE(self._guarded(self._invoke)),
        )
        table = (ctypes.c_void_p * len(self._callbacks)).from_address(find("host"))
        table[:] = [ctypes.cast(callback, ctypes.c_void_p) for callback in self._callbacks]

    def enter(self, *arguments: object) -> object:
        words = (c_ssize_t * len(arguments))(*map(self._word, arguments))
        if threading.get_ident() == self._main_thread:
            result = self._enter_where_signals_come(words)
        else:
            result = self._enter(words)
        if self._has_failed.value:
            error, self._error = self._error or KeyboardInterrupt(), None
            self._has_failed.value = 0
            raise error
        return self._object(result)

    def _enter_where_signals_come(self, words: object) -> Any:
        """Enter compiled code on the main thread, without losing a Ctrl-C.

        Python runs a signal's handler as the next callback begins, which is before that callback's
        `try`. ctypes would print what the handler raises, and drop it. Here it is kept for `enter`.
        """
        usual = sys.unraisablehook

        def keep(unraisable: "sys.UnraisableHookArgs") -> None:
            if self._has_failed.value and threading.get_ident() == self._main_thread:
                self._error = unraisable.exc_value
            else:
                usual(unraisable)

        try:
            sys.unraisablehook = keep
            return self._enter(words)
        finally:
            sys.unraisablehook = usual

    def _guarded(self, callback: Callable[..., int]) -> Callable[..., int]:
        def guarded(*arguments: object) -> int:
            try:
                self._has_failed.value = 0
                return callback(*arguments)
            except BaseException as error:
                self._error = error
                self._has_failed.value = 1
                return 0

        return guarded

    def _allocate(self, size: int) -> int:
        block = (c_ssize_t * (size // 8 + 1))()
        self._memory.append(block)
        return ctypes.addressof(block)

    def _attribute(self, owner: int, name: int) -> int:
        return self._word(getattr(self._object(owner), self._objects[name]))

    def _invoke(self, target: int, name: int, count: int, arguments: Sequence[int]) -> int:
        function = self._object(target)
        if name >= 0:
            function = getattr(function, self._objects[name])
        return self._word(function(*map(self._object, arguments[:count])))

    def _word(self, thing: object) -> int:
        if thing is None:
            return 0
        if isinstance(thing, int) and -_LARGEST_INT < thing < _LARGEST_INT:
            return thing << 1 | 1
        if id(thing) not in self._words:
            self._words[id(thing)] = len(self._objects) << 2 | 2
            self._objects.append(thing)
        return self._words[id(thing)]

    def _object(self, word: int) -> Any:
        if word & 1:
            return word >> 1
        if word & 2:
            return self._objects[word >> 2]
        if word and word not in self._arrays:
            _, typecode, length, _ = (c_int32 * 4).from_address(word)
            code: Any = chr(typecode)
            size = length * struct.calcsize(code)
            items = (ctypes.c_char * size).from_address(word + _HEADER)
            items.owner = self._memory, self._engine  # type: ignore[attr-defined]
            self._arrays[word] = memoryview(items).cast("B").cast(code)
        return self._arrays.get(word)
