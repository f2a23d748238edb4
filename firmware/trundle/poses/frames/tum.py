"""TUM trajectories, `t x y z qx qy qz qw` on each line, a line at a time and on any runtime.

Times never pass through a float, so that Unix time is exact on a board too.
"""

from trundle.compat import TYPE_CHECKING
from trundle.poses import archive, times, transform

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import IO

    from trundle.poses.lookup import Lookup

    Row = tuple[int, list[int]]

_FORM = "t x y z qx qy qz qw"
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_LONGEST_LINE = 1024


def write(path: object, poses: "Iterable[Lookup]") -> int:
    count = 0

    def fill(file: "IO[bytes]") -> None:
        nonlocal count
        for found in poses:
            x, y, z, qx, qy, qz, qw = found.pose or ()
            line = f" {x:.6f} {y:.6f} {z:.6f} {qx:.9f} {qy:.9f} {qz:.9f} {qw:.9f}\n"
            file.write((times.text(found.time_us or 0) + line).encode())
            count += 1

    archive.replace(path, fill)
    return count


def read(path: object) -> "tuple[int, Iterable[Row]]":
    """The number of poses, and each in order of time. The whole file is checked first."""
    count, in_order, last_us = 0, True, 0
    for time_us, _ in _rows(path):
        in_order = in_order and (not count or time_us >= last_us)
        count, last_us = count + 1, time_us
    if not count:
        raise ValueError(f"{path}: holds no poses")
    return count, _rows(path) if in_order else sorted(_rows(path), key=lambda row: row[0])


def _rows(path: object) -> "Iterator[Row]":
    with open(str(path), "rb") as file:
        number = 0
        while line := file.readline(_LONGEST_LINE):
            number += 1
            try:
                row = _row(line)
            except ValueError as error:
                raise ValueError(f"{path}: line {number}: {error}")  # noqa: B904
            if row:
                yield row


def _row(line: bytes) -> "Row | None":
    # The benchmark's own tools take commas too.
    words = line.replace(_BYTE_ORDER_MARK, b"").split(b"#")[0].replace(b",", b" ").split()
    if not words:
        return None
    if len(words) != 8:
        raise ValueError(f"{len(words)} values, but a TUM line is {_FORM}, in UTF-8")
    try:
        texts = [word.decode() for word in words]
        numbers = [float(text) for text in texts[1:]]
    except ValueError:
        raise ValueError(f"a TUM line is the numbers {_FORM}; begin any other with #")  # noqa: B904
    return times.microseconds(texts[0]), transform.checked(numbers[:3], numbers[3:])
