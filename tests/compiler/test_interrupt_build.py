"""What the interrupt's machine code may do, by its call graph."""

import re
from array import array

import pytest

from support.compiling import source_of
from trundle import abi
from trundle.core import Core
from trundle_host.board.compiler import firmware
from trundle_host.board.compiler.build import build_tick
from trundle_host.board.compiler.translator import OutsideSubset, translate
from trundle_host.settings import load_settings

OPTIONS = firmware.Options("pwm", "lsm6dso", pio=True, interrupt=True)


@pytest.mark.parametrize("line", ["self.kept = bytearray(4)", "self.port.write(1)"])
def test_an_interrupt_that_needs_the_heap_or_the_interpreter_is_refused(tmp_path, line):
    text = f"""
        class Root:
            def __init__(self, port):
                self.port = port
            def _deep(self):
                {line}
            def tick(self):
                self._deep()
    """
    source = source_of(tmp_path, text)
    translate(source)
    with pytest.raises(OutsideSubset, match=r"\.py:5: an interrupt reaches this"):
        translate(type(source)(**vars(source) | {"interrupts": ("tick",)}))


def pointers_that_the_interrupt_changes(ir):
    """For each, the class whose method does it, and the attribute; "[ptr]" for a list's item."""
    bodies = dict(re.findall(r"define internal \S+ @([\w.]+)\((.*?)\n\}", ir, re.DOTALL))
    places = dict(re.findall(r'!(\d+) = !\{!"(.*?)", !0\}', ir))
    reached, waiting = set(), [f"entry{abi.FIRST_METHOD + 1}"]
    while waiting:
        if (name := waiting.pop()) in bodies and name not in reached:
            reached.add(name)
            waiting += re.findall(r"call \S+ @([\w.]+)", bodies[name])
    return {
        (name.partition("_")[0], places[str(int(tag) - 1)].lstrip("."))
        for name in reached
        for tag in re.findall(r"store ptr .*!tbaa !(\d+)", bodies[name])
    }


def reachable(core, avoiding=()):
    found, waiting = {}, [core]
    while waiting:
        thing = waiting.pop()
        if id(thing) in found or not (hasattr(thing, "__dict__") or hasattr(thing, "__len__")):
            continue
        found[id(thing)] = thing
        if isinstance(thing, list | tuple):
            waiting += thing
        elif not isinstance(thing, array | bytearray | bytes):
            waiting += [
                value
                for name, value in vars(thing).items()
                if name not in avoiding or isinstance(value, array)
            ]
    return found


@pytest.mark.long
@pytest.mark.ci
def test_a_tick_during_a_collection_cannot_hide_an_object_from_it():
    """The collector would miss an object that a tick moves into a place that it has scanned."""
    changed = pointers_that_the_interrupt_changes(
        translate(firmware.source(OPTIONS, "armv7emsp")).ir
    )
    assert {owner for owner, place in changed if place == "[ptr]"} == {"MeasurementQueue"}
    moved = {place for _, place in changed} | {"waiting"}  # That is the queue's list.
    assert "head" in moved
    core = Core(load_settings(None, ["robot.kit=xrp"]).config(), 0, 0, 0, 0, 0)
    everything, anchored = reachable(core), reachable(core, moved)
    assert {type(everything[key]).__name__ for key in everything.keys() - anchored} <= {"list"}


@pytest.mark.soak
def test_the_rp2350s_interrupt_links():
    assert build_tick("armv7emsp", OPTIONS).code.startswith(b"M\x06")
