"""The package files for `mpremote mip install`: the whole firmware, and each library by itself."""

import ast
import json
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import Path

# By the name of its package file: the modules that a library's users import.
LIBRARIES = {
    "corners": ("trundle.corners",),
    "poses": ("trundle.poses.pose_history",),
    "frames": ("trundle.poses.frames",),
    "history": ("trundle.poses.saving", "trundle.poses.si"),
}


def packages(root: Path) -> dict[Path, str]:
    firmware = root / "firmware"
    everything = [path for path in firmware.glob("trundle/**/*.py") if path.parent.name != "bench"]
    files = {root / "package.json": _package(firmware, everything, "firmware/")}
    for name, modules in LIBRARIES.items():
        files[firmware / f"{name}.json"] = _package(firmware, _needed(firmware, modules), "")
    return files


def _package(firmware: Path, paths: Iterable[Path], prefix: str) -> str:
    names = sorted(path.relative_to(firmware).as_posix() for path in paths)
    urls = ",\n".join(f"    {json.dumps([name, prefix + name])}" for name in names)
    return f'{{\n  "version": "{version("trundle")}",\n  "urls": [\n{urls}\n  ]\n}}\n'


def _needed(firmware: Path, modules: Iterable[str]) -> set[Path]:
    """The files of these modules, of the packages above them, and of all that they import."""
    found: set[Path] = set()
    waiting = list(modules)
    while waiting:
        module = waiting.pop()
        stem = firmware / module.replace(".", "/")
        for path in (stem.with_suffix(".py"), stem / "__init__.py"):
            if path.is_file() and path not in found:
                found.add(path)
                waiting += _imports(ast.parse(path.read_bytes()))
        if "." in module:
            waiting.append(module.rpartition(".")[0])
    return found


def _imports(node: ast.AST) -> Iterator[str]:
    """The firmware's names that code imports when it runs, inside its functions too."""
    match node:
        case ast.ImportFrom(module=str(module)) if module.startswith("trundle"):
            yield from (f"{module}.{alias.name}" for alias in node.names)
        case ast.If(test=ast.Name("TYPE_CHECKING")):
            for child in node.orelse:
                yield from _imports(child)
        case _:
            for part in ast.iter_child_nodes(node):
                yield from _imports(part)
