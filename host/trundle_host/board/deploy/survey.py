"""What is on a board, and whether Trundle can run there."""

import json
from dataclasses import dataclass

from trundle.hardware.wired import WiredBoard
from trundle_host.board.deploy.bundle import LIBRARY, MAIN, STAMP, BoardFile
from trundle_host.board.deploy.remote import Remote
from trundle_host.errors import TrundleError

OLDEST_MICROPYTHON = (1, 28)
COMPUTERS = ("linux", "darwin")  # MicroPython for unix, which a reset would end

# In the order of the field in `sys.implementation._mpy`.
_ARCHITECTURES = (
    *(None, "x86", "x64", "armv6", "armv6m", "armv7m", "armv7em", "armv7emsp", "armv7emdp"),
    *("xtensa", "xtensawin", "rv32imc"),
)

_MARK = "trundle-survey:"

# The script prints each file's digest at once, and keeps nothing. Kept objects would fragment the
# heap, and leave no block large enough for one long answer.
_SCRIPT = f"""
import binascii, hashlib, json, os, sys
def say(*facts):
    print("\\n{_MARK}" + json.dumps(facts))
def digest(file):
    total = hashlib.sha256()
    while piece := file.read(512):
        total.update(piece)
    return binascii.hexlify(total.digest()[:8]).decode()
def walk(folder):
    for name in os.listdir(folder or "."):
        path = folder + "/" + name if folder else name
        ours = path.startswith("{LIBRARY}") or path.startswith("trundle") or path == "{MAIN}"
        if os.stat(path)[0] & 0x4000:
            say(path, "folder")
            if ours or path == "lib":
                walk(path)
        elif ours:
            with open(path, "rb") as file:
                say(path, digest(file))
        else:
            say(path, "")
walk("")
our_main = False
if "{MAIN}" in os.listdir("."):
    with open("{MAIN}", "rb") as file:
        our_main = file.readline(200) == {STAMP!r} + digest(file).encode() + b"\\n"
try:
    from ulab import __version__ as ulab
except ImportError:
    ulab = None
space = os.statvfs(".")
mpy = getattr(sys.implementation, "_mpy", 0)
say(sys.platform, sys.implementation.version[:3], mpy, ulab, space[0], space[4], our_main)
"""


@dataclass(frozen=True)
class Survey:
    platform: str
    version: list[int]
    mpy: int
    ulab: str | None
    block_bytes: int
    free_blocks: int
    files: dict[str, str]  # by path: the digests of those that could be ours, and "folder"
    our_main: bool  # main.py is just as some flash left it

    @property
    def architecture(self) -> str | None:
        index = self.mpy >> 10 & 0xF
        return _ARCHITECTURES[index] if index < len(_ARCHITECTURES) else None

    @property
    def release(self) -> str:
        return "MicroPython " + ".".join(map(str, self.version))

    def __str__(self) -> str:
        ulab = f"ulab {self.ulab}" if self.ulab else "no ulab (driving needs none)"
        return f"{self.release} on {self.platform}, {self.architecture}, {ulab}"


def survey(remote: Remote) -> Survey:
    answers = remote.execute(_SCRIPT).split(_MARK)[1:]
    try:
        *files, facts = (json.loads(text.splitlines()[0]) for text in answers)
        facts.insert(-1, dict(files))
        return Survey(*facts)
    except (ValueError, TypeError, IndexError):
        raise TrundleError(f"{remote.port}: a program on the board keeps printing") from None


def require_fit(found: Survey, board: BoardFile, port: str) -> str:
    """Refuse a board that is not the one named, or too old. Returns its architecture."""
    wiring = board.wiring
    if tuple(found.version) < OLDEST_MICROPYTHON:
        oldest = ".".join(map(str, OLDEST_MICROPYTHON))
        raise TrundleError(f"{port}: has {found.release}; install {oldest} or later")
    if issubclass(wiring, WiredBoard):
        expected = (wiring.platform, wiring.architecture)
        if (found.platform, found.architecture) != expected:
            raise TrundleError(
                f"{port}: is {found.platform} ({found.architecture}), "
                f"but --board {wiring.name} is {wiring.platform} ({wiring.architecture})"
            )
    elif wiring.name == "unix" and found.platform not in COMPUTERS:
        raise TrundleError(f"{port}: is {found.platform}, but --board unix is the virtual board")
    if found.architecture is None:
        raise TrundleError(f"{port}: its {found.release} cannot load native code")
    for path in ("trundle", "trundle.py", "trundle.mpy", "trundle_board.py", "trundle_board.mpy"):
        if path in found.files:
            raise TrundleError(f"{port}: {path} on the board would hide the firmware; move it away")
    return found.architecture


def require_same_format(found: Survey, compiled: bytes, port: str) -> None:
    """`compiled` is a module with native code, whose header has the format's minor version too."""
    wanted, made = (found.mpy & 0xFF, found.mpy >> 8 & 3), (compiled[1], compiled[2] & 3)
    if wanted != made:
        raise TrundleError(
            f"{port}: its {found.release} loads .mpy {wanted[0]}.{wanted[1]}, but mpy-cross makes "
            f"{made[0]}.{made[1]}; install the mpy-cross of the same release"
        )
