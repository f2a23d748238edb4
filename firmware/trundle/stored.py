"""The configuration file on the board: a line with its version and checksum, then JSON.

Errors are raised without `from`, which makes MicroPython print a warning. The settings' names are
imported late, so that a board with a compiled tick need not keep them in RAM.
"""

import json

from trundle.compat import TYPE_CHECKING
from trundle.crc import crc16
from trundle.fixed import LARGEST
from trundle.status_codes import TROUBLE_DAMAGED, TROUBLE_MISSING, TROUBLE_VERSION

if TYPE_CHECKING:
    from collections.abc import Mapping

    from trundle.config import Config

_NAME = b"trundle-config"
_VERSION = b"1"


class ConfigError(Exception):
    """Its one argument is a TROUBLE code."""


class Stored:
    def __init__(
        self,
        words: "list[int]",
        driver: str,
        baud: int,
        address: int,
        counts_from: str,
        bridge: str = "",
    ) -> None:
        self.words = words  # The core's settings, in their order on the wire.
        self.driver = driver
        self.baud = baud
        self.address = address
        self.counts_from = counts_from  # "pins" or "controller"
        self.bridge = bridge  # only for `pwm`

    @property
    def config(self) -> "Config":
        from trundle.config import Config

        return Config(self.words)

    def encode(self) -> bytes:
        from trundle.config import FIELDS

        core = {name: self.words[index] for index, name in enumerate(FIELDS.split())}
        motor = [self.driver, self.baud, self.address, self.counts_from]
        if self.bridge:
            motor.append(self.bridge)
        body = json.dumps({"core": core, "motor": motor}).encode()
        return b" ".join((_NAME, _VERSION, _checksum(body))) + b"\n" + body


def decode(data: bytes) -> Stored:
    heading, _, body = data.partition(b"\n")
    parts = heading.split()
    if len(parts) != 3 or parts[0] != _NAME or parts[2] != _checksum(body):
        raise ConfigError(TROUBLE_DAMAGED)
    if parts[1] != _VERSION:
        raise ConfigError(TROUBLE_VERSION)
    try:
        document = json.loads(body)
        return Stored(_words_of(document["core"]), *document["motor"])
    except KeyError:
        raise ConfigError(TROUBLE_VERSION)  # noqa: B904
    except (TypeError, ValueError):
        raise ConfigError(TROUBLE_DAMAGED)  # noqa: B904


def load(path: str) -> Stored:
    try:
        with open(path, "rb") as file:
            data = file.read()
    except OSError:
        raise ConfigError(TROUBLE_MISSING)  # noqa: B904
    return decode(data)


def _words_of(named: "Mapping[str, int]") -> "list[int]":
    from trundle.config import FIELDS, words_from

    words = words_from(named)
    if set(named) - set(FIELDS.split()):
        raise ConfigError(TROUBLE_VERSION)  # It has a setting that this firmware would not obey.
    if not all(type(word) is int and -LARGEST <= word <= LARGEST for word in words):
        raise ConfigError(TROUBLE_DAMAGED)
    return words


def _checksum(body: bytes) -> bytes:
    return str(crc16(body, 0, len(body), 0)).encode()
