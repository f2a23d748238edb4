"""Links an object file for Thumb into a native .mpy, which stock MicroPython imports.

The format is MicroPython's version 6.3, as its py/persistentcode.c reads it.
"""

import io
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.enums import ENUM_RELOC_TYPE_ARM

from trundle_host.errors import TrundleError

# As micropython.ll has them.
EXPORTS = (
    *("timer_handler", "raise_failure", "enter"),
    *("open_console", "console_any", "console_writable", "console_readinto"),
)

_ARCHITECTURES = {"armv6m": 4, "armv7emsp": 7}
_VIPER = 2
_HAS_RELOCATIONS = 0x10

# What the loader can add to a word.
CODE = 0
QSTRS = 6
FUNCTIONS = 8

_ABSOLUTE = ENUM_RELOC_TYPE_ARM["R_ARM_ABS32"]
_BRANCHES = ENUM_RELOC_TYPE_ARM["R_ARM_THM_CALL"], ENUM_RELOC_TYPE_ARM["R_ARM_THM_JUMP24"]

# The loader calls the first byte: ldr r3, [pc, #0]; bx r3; and then the address of `import`.
_START = struct.Struct("<HHI")


@dataclass(frozen=True)
class Image:
    """Code and data, linked for address 0."""

    data: bytes
    relocations: dict[int, int]  # for the offset of a word, what must be added to it


def link(object_file: bytes) -> Image:
    elf: Any = ELFFile(io.BytesIO(object_file))
    data = bytearray(_START.size)
    bases = {}
    for number, section in enumerate(elf.iter_sections()):
        if section["sh_flags"] & SH_FLAGS.SHF_ALLOC and section["sh_type"] != "SHT_ARM_EXIDX":
            data += bytes(-len(data) % max(section["sh_addralign"], 4))
            bases[number] = len(data)
            data += section.data()
    symbols = list(elf.get_section_by_name(".symtab").iter_symbols())

    def address(symbol: Any) -> int:
        if symbol["st_shndx"] not in bases:
            raise TrundleError(f"the compiled tick needs {symbol.name}, which its runtime lacks")
        return int(bases[symbol["st_shndx"]] + symbol["st_value"])

    named = {symbol.name: symbol for symbol in symbols}
    _START.pack_into(data, 0, 0x4B00, 0x4718, address(named["import"]))
    relocations = {4: CODE, address(named["qstrs"]): QSTRS, address(named["functions"]): FUNCTIONS}
    for table in elf.iter_sections("SHT_REL"):
        for entry in table.iter_relocations() if table["sh_info"] in bases else ():
            at = bases[table["sh_info"]] + entry["r_offset"]
            target = address(symbols[entry["r_info_sym"]])
            if entry["r_info_type"] == _ABSOLUTE:
                struct.pack_into("<I", data, at, struct.unpack_from("<i", data, at)[0] + target)
                relocations[at] = CODE
            elif entry["r_info_type"] in _BRANCHES:
                _aim_branch(data, at, (target & ~1) - (at + 4))
            else:
                raise TrundleError(
                    f"the compiled tick has a relocation of type {entry['r_info_type']}"
                )
    return Image(bytes(data), relocations)


def native_module(image: Image, names: Sequence[str], architecture: str) -> bytes:
    """`names` become its table of interned strings."""
    parts = [b"M\x06", bytes((_ARCHITECTURES[architecture] << 2 | 3, 31))]
    parts += [_number(len(names)), _number(0)]
    for name in map(str.encode, names):
        parts += [_number(len(name) << 1), name, b"\0"]
    parts += [_number(len(image.data) << 3 | _VIPER), image.data, _number(_HAS_RELOCATIONS)]
    for offset, addend in sorted(image.relocations.items()):
        parts += [bytes((addend << 1 | 1,)), _number(offset // 4 << 1)]
    return b"".join(parts) + b"\xff"


def _aim_branch(data: bytearray, at: int, distance: int) -> None:
    """Within 4 MB, the two J bits of a BL or a B.W are both set."""
    (second,) = struct.unpack_from("<H", data, at + 2)
    high, low = distance >> 12 & 0x7FF, distance >> 1 & 0x7FF
    struct.pack_into("<HH", data, at, 0xF000 | high, second & 0xD000 | 0x2800 | low)


def _number(value: int) -> bytes:
    """Seven bits a byte, highest first."""
    groups = [value & 0x7F]
    while value := value >> 7:
        groups.append(value & 0x7F | 0x80)
    return bytes(reversed(groups))
