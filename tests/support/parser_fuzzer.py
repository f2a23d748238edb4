"""Nonsense for the host's end of the link, a board's configuration file and the log reader.

Most of it comes with a sound checksum. It runs in tests/ as a process, to cap its memory:

    python -m support.parser_fuzzer FOLDER TARGET:FIRST_SEED:COUNT
"""

import contextlib
import io
import json
from functools import cache

from support import forgery
from support.file_fuzzer import main
from support.links import CORNER, HOME, small_board
from trundle import stored
from trundle.link import wire
from trundle_host import cli
from trundle_host.client import connect
from trundle_host.errors import TrundleError
from trundle_host.log import LogWriter
from trundle_host.settings import Settings
from trundle_host.wire.channel import seal, unseal

_VALUES = [None, True, 0, -1, 1.5, 2**30, 2**64, 1e308, "", "x", "\x1b[2J", [], [1], {}, {"a": 1}]


def spoil_bytes(data, chance):
    data = bytearray(data)
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(chance.choice([8, len(data)]) or 1)
        size = chance.choice([1, 1, 1, 4, 40])
        new = chance.choice([chance.randbytes(size), bytes(size), b"\xff" * size])
        data[at : at + size] = chance.choice([new] * 6 + [b"", new * 2])
    return bytes(data)


def spoil_json(value, chance):
    if not isinstance(value, dict | list) or not value or chance.random() < 0.05:
        return chance.choice(_VALUES)
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value = value.copy()
    if chance.random() < 0.15:
        del value[key]
    else:
        value[key] = spoil_json(value[key], chance)
    return value


def host_link(chance, folder):
    """The client meets a board of which some frames are wrong, but sealed."""
    board = small_board("history.trail_bytes=512")
    exchange, share = board.exchange, chance.choice([0.02, 0.2])

    def spoilt(data):
        frames = [bytearray(frame) for frame in exchange(data).split(bytes([wire.END])) if frame]
        data = b""
        for frame in frames:
            frame = bytearray(unseal(bytes(frame)))
            if chance.random() < share:
                frame = spoil_bytes(frame, chance).ljust(3)
            version, kind = divmod(frame[0], 16)
            data += seal(kind, frame[1] | frame[2] << 8, frame[3:], version)
        if board.now() > 0.4:
            raise TrundleError("still waiting")  # as a user would be, who has Ctrl-C
        return data

    board.exchange = spoilt
    with connect(board, start=HOME, log=folder / "link.mcap", overwrite=True) as robot:
        robot.follow(CORNER, go=False)
        robot.sleep(0.1)
        _ = robot.state, robot.health, robot.poll()  # reading them must not raise either


def configuration(chance, folder):
    """A board that takes the file drives by it; any other stands, and says why."""
    board = small_board("history.trail_bytes=512")
    heading, _, body = board.config_file.partition(b"\n")
    if chance.random() < 0.3:
        body = spoil_bytes(body, chance)
    else:
        body = json.dumps(spoil_json(json.loads(body), chance)).encode()
    file = heading.rpartition(b" ")[0] + b" " + stored._checksum(body) + b"\n" + body
    board.config_file = spoil_bytes(file, chance) if chance.random() < 0.1 else file
    board.reset()
    robot = connect(board, take_over=False)
    if robot.health.trouble:
        robot.sleep(0.05)
        assert not board.controller.moving_frames
    robot.jog(0.1, 0)


@cache
def _short_run():
    return forgery.cut(forgery.good_run(), 0, 60)


class _SpoilingWriter(LogWriter):
    def __init__(self, chance, *arguments):
        self.chance = chance
        super().__init__(*arguments)

    def _add(self, topic, data):
        if self.chance.random() < (0.05 if len(data) < 500 else 0.25):
            if data.startswith(b"{"):
                data = json.dumps(spoil_json(json.loads(data), self.chance)).encode()
            else:
                data = spoil_bytes(data, self.chance)
        super()._add(topic, data)


def log(chance, folder):
    """Through the verbs, since what the reader lets by is theirs to cope with."""
    path = folder / "fuzzed.mcap"
    with _SpoilingWriter(chance, path, Settings().config(), forgery._good_run()[1]) as writer:
        writer.write(_short_run())
    if chance.random() < 0.15:
        path.write_bytes(spoil_bytes(path.read_bytes(), chance))
    verb, *options = chance.choice(
        [
            ["check"],
            ["inspect"],
            ["replay", "--on", "cpython"],
            ["export", str(folder / "a.csv"), "--force"],
        ]
    )
    errors = io.StringIO()
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(errors):
        status = cli.main([verb, str(path), *options])
    if status == 2:
        raise TrundleError(errors.getvalue().splitlines()[-1])


if __name__ == "__main__":
    main(host_link, configuration, log)
