"""Keeps the import paths and names of earlier releases working. Nothing is loaded until asked."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import find_spec
from pkgutil import resolve_name
from types import ModuleType

# A module's former path, and its present one. A package stands for all that it held.
MODULES = {
    "trundle.motion.lead": "trundle.motion.lag",
    "trundle.planning.pen": "trundle.planning.path_builder",
    "trundle.poses.corridor": "trundle.poses.swinging_door",
    "trundle.seat": "trundle.loop_state",
    "trundle_host.bench.corners": "trundle_host.cli.corner_benchmark",
    "trundle_host.calibration": "trundle_host.analysis.calibration",
    "trundle_host.check": "trundle_host.analysis.check",
    "trundle_host.client.pump": "trundle_host.client.link",
    "trundle_host.closing": "trundle_host.common.closing",
    "trundle_host.commands": "trundle_host.cli.verbs",
    "trundle_host.corners": "trundle_host.model.corners",
    "trundle_host.deploy": "trundle_host.board.deploy",
    "trundle_host.emulator": "trundle_host.sim.emulator",
    "trundle_host.entries": "trundle_host.model.entries",
    "trundle_host.explorer": "trundle_host.ui.explorer",
    "trundle_host.export": "trundle_host.files.export",
    "trundle_host.fed_core": "trundle_host.protocol.direct_core",
    "trundle_host.feeder": "trundle_host.protocol.feeder",
    "trundle_host.history": "trundle_host.client.history",
    "trundle_host.history.asker": "trundle_host.client.history.queries",
    "trundle_host.keys": "trundle_host.common.keys",
    "trundle_host.link": "trundle_host.protocol",
    "trundle_host.live": "trundle_host.cli.live",
    "trundle_host.localiser": "trundle_host.cli.localiser",
    "trundle_host.log.story": "trundle_host.log.summary",
    "trundle_host.lookup": "trundle_host.analysis.lookup",
    "trundle_host.options": "trundle_host.cli.options",
    "trundle_host.outputs": "trundle_host.files.outputs",
    "trundle_host.planning": "trundle_host.analysis.planning",
    "trundle_host.planning.corners": "trundle_host.model.corners",
    "trundle_host.raw_repl": "trundle_host.common.raw_repl",
    "trundle_host.readers": "trundle_host.files.readers",
    "trundle_host.readers.model": "trundle_host.common.keys",
    "trundle_host.readers.text": "trundle_host.common.text",
    "trundle_host.reckoning": "trundle_host.model.reckoning",
    "trundle_host.replay": "trundle_host.analysis.replay",
    "trundle_host.report": "trundle_host.ui.report",
    "trundle_host.route": "trundle_host.model.route",
    "trundle_host.runtimes.firmware": "trundle_host.settings.sources",
    "trundle_host.segments": "trundle_host.model.segments",
    "trundle_host.simulation": "trundle_host.client.simulation",
    "trundle_host.simulator": "trundle_host.sim",
    "trundle_host.sources": "trundle_host.settings.sources",
    "trundle_host.terminal": "trundle_host.cli.terminal",
    "trundle_host.text": "trundle_host.common.text",
    "trundle_host.trial": "trundle_host.analysis.trial",
    "trundle_host.web": "trundle_host.ui.web",
    "trundle_host.words": "trundle_host.protocol.words",
}

# By a module's present path: names that it had, and what each is now, there or as `module:name`.
NAMES = {
    "trundle.commands": {"LENGTHS": "MOST_WORDS"},
    "trundle.fixed": {"micro": "mul_micro"},
    "trundle.link.wire": {
        "STATUS_WORDS": "trundle.layouts:STATUS",
        "TICK_FORMAT": "trundle_host.protocol.records:TICK_FORMAT",
        "TICK_WORDS": "trundle_host.protocol.records:TICK_WORDS",
    },
    "trundle.loop_state": {"Seat": "LoopState"},
    "trundle.motion.lag": {"Lead": "LagCompensator"},
    "trundle.planning.path_builder": {"Pen": "PathBuilder"},
    "trundle.poses.swinging_door": {"new_corridor": "new_line"},
    "trundle_host.bench.ticks": {"run_heats": "run_cases"},
    "trundle_host.client.history.queries": {"Asker": "QueryClient"},
    "trundle_host.files.readers.routes": {
        "DEEPEST": "trundle_host.files.readers.json_text:DEEPEST"
    },
    "trundle_host.files.readers.table": {
        name: f"trundle_host.files.readers.columns:{name}"
        for name in ("Column", "Found", "METRES", "RADIANS", "Units")
    },
    "trundle_host.log.summary": {
        "Arrival": "trundle_host.log.trips:Arrival",
        "Laid": "trundle_host.log.trips:PlannedSegment",
        "Story": "RunSummary",
        "Trip": "trundle_host.log.trips:Trip",
    },
    "trundle_host.protocol.direct_core": {"FedCore": "DirectCore"},
    "trundle_host.sim": {"Robot": "SimulatedRobot"},
    "trundle_host.sim.robot": {"Robot": "SimulatedRobot"},
    "trundle_host.ui.report.wording": {
        "print_corners": "trundle_host.cli.tables:print_corners",
        "print_plan": "trundle_host.cli.tables:print_plan",
        "print_results": "trundle_host.cli.tables:print_results",
        "print_verdict": "trundle_host.cli.tables:print_verdict",
    },
}


def present_path(name: str) -> str | None:
    """None for a module that has not moved."""
    package, rest = name, ""
    while package and package not in MODULES:
        package, _, last = package.rpartition(".")
        rest = f".{last}{rest}"
    return MODULES[package] + rest if package else None


class _Alias(SourceFileLoader):
    """Gives the one module under its former path too. `python -m` reads the file itself."""

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[self.name] = import_module(present_path(self.name) or self.name)


class _WithFormerNames(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        moved = NAMES[self.name]

        def find(name: str) -> object:
            if name not in moved:
                raise AttributeError(f"module {self.name!r} has no attribute {name!r}")
            now = moved[name]
            return resolve_name(now) if ":" in now else getattr(module, now)

        vars(module)["__getattr__"] = find


class Finder(MetaPathFinder):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in NAMES and (spec := PathFinder.find_spec(name, path)) and spec.origin:
            spec.loader = _WithFormerNames(name, spec.origin)
            return spec
        present = present_path(name)
        if present and (spec := find_spec(present)) and spec.origin:
            return ModuleSpec(name, _Alias(name, spec.origin), origin=spec.origin)
        return None
