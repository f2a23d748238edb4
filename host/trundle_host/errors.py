"""Failures that are the user's to fix, and so are shown as one line with no traceback."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

_FRAME = re.compile(r'File "(?:.*/)?(.*?)", line (\d+), in (\S+)')


class TrundleError(Exception):
    """The message names the file or port, the place and the cause."""


class LinkError(TrundleError):
    """The board cannot be reached, or can no longer be."""


class FirmwareStopped(LinkError):
    """An exception or Ctrl-C ended the loop, after it had told the motors to stop."""

    def __init__(self, where: str, traceback: str) -> None:
        self.traceback = traceback
        lines = traceback.strip().splitlines() or ["it gave no reason"]
        frames = [f"{file}:{line} in {name}" for file, line, name in _FRAME.findall(traceback)]
        place = f" ({', from '.join(reversed(frames))})" if frames else ""
        super().__init__(f"{where}: the firmware stopped: {lines[-1].rstrip(': ')}{place}")


def cause_of(error: OSError) -> str:
    return (error.strerror or str(error)).lower()


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place`, such as a file or an edge, before the message of a TrundleError."""
    try:
        yield
    except TrundleError as error:
        raise TrundleError(f"{place}: {error}") from None
