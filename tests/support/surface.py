"""What programs can use of Trundle, as lines of text: modules, names, signatures and flags.

Run it with a release on PYTHONPATH to print that release's snapshot.
"""

import ast
import inspect
from importlib import import_module
from pathlib import Path

import typer

import trundle_host
from trundle_host import cli

# The firmware's other modules are its insides, which only their wire and their files promise.
FIRMWARE = [
    "trundle.board",
    "trundle.drivers.base",
    "trundle.poses.history",
    "trundle.poses.pose",
    "trundle.poses.si",
    "trundle.poses.track",
    "trundle.poses.trail",
    "trundle.program",
]
_LITERALS = (bool, int, float, str, type(None))


def parameters(value):
    """Without types, and with `...` for a default that is no plain value."""
    try:
        given = inspect.signature(value).parameters.values()
    except (TypeError, ValueError):
        return None
    return [
        each.replace(
            annotation=each.empty,
            default=each.default
            if each.default is each.empty or type(each.default) in _LITERALS
            else ...,
        )
        for each in given
    ]


def members(owner):
    """Those that Trundle gave it, its bases included."""
    ours = [base for base in owner.__mro__ if base.__module__.startswith("trundle")]
    return {name for base in ours for name in (*vars(base), *inspect.get_annotations(base))}


def flags(verb):
    """Of one verb: its options in every spelling, each with a `=` if it takes a value."""
    command = typer.main.get_command(cli._app(verb)).commands[verb]
    options = [each for each in command.params if each.param_type_name == "option"]
    return [word + "=" * (not each.is_flag) for each in options for word in each.opts]


def _host_modules():
    root = Path(trundle_host.__file__).parent
    for path in sorted(root.rglob("*.py")):
        parts = path.relative_to(root.parent).with_suffix("").parts
        if parts[-1] != "__main__":
            yield ".".join(parts).removesuffix(".__init__")


def _own_names(module):
    """What it defines or passes on, and not what it only imports."""
    yield from getattr(module, "__all__", ())
    for node in ast.parse(Path(module.__file__).read_bytes()).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.ImportFrom):
            yield from (alias.name for alias in node.names if alias.asname == alias.name)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            stored = (each for each in ast.walk(node) if isinstance(each, ast.Name))
            yield from (each.id for each in stored if hasattr(module, each.id) and _stores(each))


def _stores(name):
    return isinstance(name.ctx, ast.Store)


def _call(name, value):
    ours = inspect.isclass(value) or inspect.isroutine(value)
    given = parameters(value) if ours else None
    signature = "" if given is None else str(inspect.Signature(given))
    return name + signature.replace("=Ellipsis", "=...")


def snapshot():
    described = set()
    for path in [*_host_modules(), *FIRMWARE]:
        yield path
        module = import_module(path)
        for name in sorted({name for name in _own_names(module) if name[0] != "_"}):
            value = getattr(module, name)
            if ".commands." in path or not getattr(value, "__module__", "").startswith("trundle"):
                yield f"{path}:{name}"  # a verb's arguments are its flags
                continue
            yield f"{path}:{_call(name, value)}"
            if inspect.isclass(value) and value not in described:
                described.add(value)
                for member in sorted(each for each in members(value) if each[0] != "_"):
                    yield f"{path}:{name}.{_call(member, getattr(value, member, None))}"
    for verbs in cli.VERBS.values():
        yield from (" ".join(["trundle", verb, *flags(verb)]) for verb in verbs)


if __name__ == "__main__":
    print(*snapshot(), sep="\n")
