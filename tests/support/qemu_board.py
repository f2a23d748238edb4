"""Runs the Pico 2's native module under qemu-arm, with CPython standing in for MicroPython.

The module is loaded as MicroPython loads it. Each entry of its mp_fun_table is a stub that reports
the call here, through the program in qemu_board.ll.
"""

import io
import struct
import subprocess
from array import array
from pathlib import Path

from trundle.bridge import Bridge
from trundle_host.board.compiler import machine, mpy

BASE, STUBS, TABLE, QSTRS, ARGUMENTS, CODE = 0x10000, 0x11000, 0x12000, 0x13000, 0x14000, 0x20000
HEAP, END, HANDLES = 0x80000, 0x800000, 0x4000_0000
CONSTANTS = {6: None, 14: False, 30: True}
RETURN, CALL, POKE, PEEK = 0, 1, 3, 4


def relocated(data, relocations, addends):
    data = bytearray(data)
    for at, addend in relocations.items():
        word = struct.unpack_from("<I", data, at)[0] + addends[addend]
        struct.pack_into("<I", data, at, word)
    return data


def read_module(module):
    """Its names and its relocated code."""
    file = io.BytesIO(module)

    def number():
        value = 0
        while True:
            (byte,) = file.read(1)
            value = value << 7 | byte & 0x7F
            if byte < 0x80:
                return value

    assert file.read(4) == b"M\x06\x1f\x1f"  # version 6.3, for armv7emsp
    count, _ = number(), number()
    names = [file.read(number() // 2 + 1)[:-1].decode() for _ in range(count)]
    code = file.read(number() >> 3)
    assert number() == 0x10
    relocations = {}
    while (kind := file.read(1)[0]) != 0xFF:
        relocations[number() * 2] = kind >> 1
    return names, relocated(code, relocations, {0: CODE, 6: QSTRS, 8: TABLE})


def program(code, names):
    """An executable with one segment, which holds it all."""
    target = machine.target_machine(machine.BOARDS["armv7emsp"])
    module = machine.llvm.parse_assembly(Path(__file__).with_suffix(".ll").read_text())
    module.triple, module.data_layout = target.triple, str(target.target_data)
    helper = mpy.link(target.emit_object(module))
    start = BASE + 0x100
    memory = bytearray(CODE - BASE) + code
    image = relocated(helper.data, helper.relocations, {0: start, 6: 0, 8: 0})
    memory[0x100 : 0x100 + len(image)] = image
    (serve,) = struct.unpack_from("<I", image, 4)
    for entry in range(90):  # movs r3, #entry; nop; ldr.w pc, [pc]; and the address
        stub = STUBS + 12 * entry
        struct.pack_into("<4HI", memory, stub - BASE, 0x2300 | entry, 0xBF00, 0xF8DF, 0xF000, serve)
        struct.pack_into("<I", memory, TABLE - BASE + 4 * entry, stub | 1)
    struct.pack_into("<3I", memory, TABLE - BASE, *CONSTANTS)
    struct.pack_into(f"<{len(names)}H", memory, QSTRS - BASE, *range(len(names)))
    header = 2, 40, 1, serve, 52, 0, 0x0500_0000, 52, 32, 1, 0, 0, 0  # an executable for ARM EABI 5
    segment = 1, 0, BASE, BASE, len(memory), END - BASE, 7, 0x1000
    struct.pack_into("<16sHHIIIIIHHHHHH8I", memory, 0, b"\x7fELF\1\1\1", *header, *segment)
    return bytes(memory)


class QemuBoard:
    def __init__(self, build, folder):
        self.names, code = read_module(build.code)
        path = folder / "board.elf"
        path.write_bytes(program(code, self.names))
        path.chmod(0o755)
        self.process = subprocess.Popen(
            ["qemu-arm", "-cpu", "cortex-a15", path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.objects, self.globals, self.free = [], {}, HEAP
        self.receive(16)
        self.call(CODE | 1, 0, 0)
        (self.entry,) = struct.unpack("<I", self.peek(self.globals["enter"] + 8, 4))
        bridge = Bridge(self.enter, build.layouts.__getitem__, build.site)
        self.stages = bridge.root(build.methods)

    def close(self):
        self.process.communicate(timeout=30)

    def enter(self, *arguments):
        self.poke(ARGUMENTS, array("I", map(self.word, arguments)))
        return self.object(self.call(self.entry, len(arguments), ARGUMENTS), [])

    def call(self, function, first, second):
        self.order(CALL, function, first, second)
        while True:
            entry, *arguments = struct.unpack("<iIII", self.receive(16))
            if entry < 0:
                return arguments[0]
            self.order(RETURN, self.serve(entry, *arguments) or 0)

    def serve(self, entry, a, b, c):
        if entry == 9:  # load_attr
            return self.word(getattr(self.object(a, []), self.names[b]))
        if entry == 10:  # load_method
            method = getattr(self.object(a, []), self.names[b])
            return self.poke(c, array("I", (self.word(method), 0)))
        if entry == 13:  # store_global
            self.globals[self.names[a]] = b
            return None
        if entry == 28:  # call_method_n_kw
            function, _, *words = array("I", self.peek(c, 4 * (a + 2)))
            copies = []
            result = self.object(function, [])(*[self.object(word, copies) for word in words])
            for address, copy in copies:
                self.poke(address, copy)
            return self.word(result)
        if entry == 52:  # realloc
            self.free += (b + 15) // 16 * 16
            assert self.free < END
            return self.free - (b + 15) // 16 * 16
        assert entry == 50  # memset, of memory that has never been used
        return None

    def word(self, thing):
        for word, constant in CONSTANTS.items():
            if thing is constant:
                return word
        if isinstance(thing, int):
            assert -(2**30) <= thing < 2**30
            return (thing << 1 | 1) & 0xFFFF_FFFF
        self.objects.append(thing)
        return HANDLES + 4 * len(self.objects)

    def object(self, word, copies):
        if word & 1:
            return (word ^ 2**31) - 2**31 >> 1
        if word in CONSTANTS:
            return CONSTANTS[word]
        if word & 2:
            return self.names[word >> 3]
        if word > HANDLES:
            return self.objects[(word - HANDLES) // 4 - 1]
        kind, typecode, length, items = struct.unpack("<4I", self.peek(word, 16))
        copy = bytearray() if typecode == 1 else array(chr(typecode))
        assert self.object(kind, []) is type(copy)
        data = self.peek(items, length * getattr(copy, "itemsize", 1))
        copy.extend(data) if typecode == 1 else copy.frombytes(data)
        copies.append((items, copy))
        return copy

    def peek(self, address, size):
        if size:
            self.order(PEEK, address, size)
        return self.receive(size)

    def poke(self, address, data):
        if data := bytes(data):
            self.order(POKE, address, len(data))
            self.process.stdin.write(data)

    def order(self, *words):
        self.process.stdin.write(struct.pack("<4I", *(*words, 0, 0)[:4]))

    def receive(self, size):
        self.process.stdin.flush()
        data = self.process.stdout.read(size)
        assert len(data) == size, "the program has crashed"
        return data
