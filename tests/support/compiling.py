"""Runs compiled code beside the same Python on CPython: a few lines, or the whole loop."""

import importlib.util
import inspect
import itertools
import sys
import tempfile
import textwrap
from contextlib import chdir
from unittest.mock import patch

from support import tape
from trundle_host.board.compiler.build import HOST, compile_source
from trundle_host.board.compiler.host import load
from trundle_host.board.compiler.translator import Source
from trundle_host.runtimes.native import compiled_loop

_numbers = itertools.count()


def source_of(folder, text, trap_overflow=False):
    """`text` defines a class Root, whose public methods are the entries."""
    name = f"sample{next(_numbers)}"
    path = folder / f"{name}.py"
    path.write_text(textwrap.dedent(text).lstrip("\n"))
    spec = importlib.util.spec_from_file_location(name, path)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    members = inspect.getmembers(module.Root, inspect.isfunction)
    methods = [name for name, _ in members if not name.startswith("_")]
    interpreted = tuple(getattr(module, "INTERPRETED", ()))
    return Source(module.Root, methods, (name, "trundle"), interpreted, {}, trap_overflow)


def both(folder, text, trap_overflow=False):
    """The class Root as CPython has it, and compiled."""
    source = source_of(folder, text, trap_overflow)
    return source.root, load(compile_source(source, HOST))


def outcome(function, *arguments):
    """Its result; or the exception's class and the line that either kind of code names."""
    try:
        return function(*arguments)
    except Exception as error:
        if ".py, line " in str(error):
            return type(error), int(str(error).partition(", line ")[2].partition(":")[0])
        return type(error), inspect.getinnerframes(error.__traceback__)[-1].lineno


def played(board, make_loop):
    """The `digests` of another loop, when it is given all that this `TapedBoard` was given."""
    patched = patch.object(tape, "Loop", make_loop)
    with tempfile.TemporaryDirectory() as folder, chdir(folder), patched:
        return tape.play(board.config_file, board.first_us, b"".join(board.steps))


def played_compiled(board):
    """On the compiled tick with the board's own driver, and with overflow trapped."""
    return played(board, lambda again: compiled_loop(again, board.motor_driver, True))
