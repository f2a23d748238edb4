"""Builds the firmware's tick for a target, and keeps the result until a source file changes."""

import hashlib
import json
import os
import tempfile
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

from platformdirs import user_cache_path

from trundle_host.board.compiler import firmware, machine, mpy
from trundle_host.board.compiler.translator import Source, translate
from trundle_host.settings.sources import package_dir

if TYPE_CHECKING:
    from trundle.abi import Layout, Site

HOST = "host"
_KEPT_BUILDS = 64


@dataclass(frozen=True)
class Build:
    code: bytes  # a native .mpy for a board, and an object file for the host
    names: list[str]
    methods: list[tuple[str, int]]
    layouts: "list[Layout]"
    sites: "list[list[Site]]"

    def site(self, error: int, number: int) -> "Site":
        return self.sites[error][number]


def compile_source(source: Source, architecture: str) -> Build:
    """`architecture` is HOST or one of `machine.BOARDS`. Raises OutsideSubset."""
    found = translate(source)
    if architecture == HOST:
        code = machine.object_file(found.ir, machine.HOST)
    else:
        names = [*found.names, *mpy.EXPORTS]
        target = machine.BOARDS[architecture]
        image = mpy.link(machine.object_file(found.ir, target, last_name=len(names) - 1))
        code = mpy.native_module(image, names, architecture)
    return Build(code, found.names, found.methods, found.layouts, found.sites)


@cache
def build_tick(architecture: str, options: firmware.Options) -> Build:
    """`architecture` is as for `compile_source`."""
    path = user_cache_path("trundle") / f"{_fingerprint((architecture, options))}.tick"
    if (kept := _read(path)) is not None:
        return kept
    source = firmware.source(options, None if architecture == HOST else architecture)
    build = compile_source(source, architecture)
    with suppress(OSError):  # a cache that cannot be written only costs time
        _write(path, build)
    return build


def _fingerprint(options: object) -> str:
    digest = hashlib.sha256(repr((options, version("llvmlite"), machine.HOST)).encode())
    for folder in package_dir(), Path(__file__).parent:
        for path in sorted([*folder.rglob("*.py"), *folder.rglob("*.ll")]):
            digest.update(path.relative_to(folder).as_posix().encode() + path.read_bytes())
    return digest.hexdigest()


def _read(path: Path) -> Build | None:
    """A file is a checksum, a line of JSON and the code. A damaged one must never be flashed."""
    try:
        checksum, _, body = path.read_bytes().partition(b"\n")
    except OSError:
        return None
    if checksum != hashlib.sha256(body).hexdigest().encode():
        return None
    fields, _, code = body.partition(b"\n")
    return Build(code, *json.loads(fields))


def _write(path: Path, build: Build) -> None:
    code, *fields = asdict(build).values()
    body = json.dumps(fields).encode() + b"\n" + code
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.write(hashlib.sha256(body).hexdigest().encode() + b"\n" + body)
    os.replace(file.name, path)
    for old in sorted(path.parent.glob("*.tick"), key=os.path.getmtime)[:-_KEPT_BUILDS]:
        old.unlink()
