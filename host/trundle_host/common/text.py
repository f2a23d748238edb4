"""Decodes a file's bytes into text, and parses numbers as people write them."""

import difflib
import io
import math
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from trundle_host.common import feedback
from trundle_host.common.file_uses import note_input
from trundle_host.errors import TrundleError, cause_of

Note = Callable[[str], None]

MEGABYTE = 1 << 20
LONGEST_LINE = 65_536

_UNICODE = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
# Only one code page of single bytes is offered, because a few names cannot tell two of them apart.
_CODE_PAGES = ("cp1252", "cp932", "gb18030", "cp949")
_NOT_TEXT = {
    "application/zip": "a workbook or zip archive, not text; save it as CSV",
    "application/gzip": "compressed with gzip; unpack it first",
}
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d{1,3})?", re.ASCII)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_SPACED_GROUPS = re.compile(r"[+-]?[1-9]\d{0,2}([ '’\u00a0\u202f\u2009]\d{3})+([.,]\d*)?")
_LONGEST_NUMBER = 64
_LONGEST_QUOTE = 40


def read_bytes(path: Path, limit_bytes: int) -> bytes:
    with _opened(path, limit_bytes) as file:
        data = file.read(limit_bytes + 1)  # A pipe states no size, so the read is limited too.
    _check_size(path, len(data), limit_bytes)
    return data


def open_text(path: Path, limit_bytes: int, note: Note = feedback.warn) -> io.TextIOWrapper:
    """The file as text, whatever its encoding and line ends. `note` is told of a guess."""
    data = read_bytes(path, limit_bytes)
    return io.TextIOWrapper(io.BytesIO(data), _encoding(path, data, note), "replace")


def read_text(path: Path, limit_bytes: int) -> str:
    return whole_text(open_text(path, limit_bytes))


def whole_text(text: io.TextIOWrapper) -> str:
    """Read to the end and close it. What a power cut or an old editor has added is left out."""
    with text:
        return text.read().rstrip("\0\x1a")


def lines_of(text: io.TextIOWrapper) -> Iterator[str]:
    """Iterate over the lines.

    One that is too long comes in pieces, and the first piece is longer than `LONGEST_LINE`.
    """
    return iter(partial(text.readline, LONGEST_LINE + 1), "")


@contextmanager
def read_lines(path: Path, limit_bytes: int, note: Note) -> Iterator[Iterator[str]]:
    """Stream the lines of a long file of numbers, and show a progress bar."""
    with (
        _opened(path, limit_bytes) as file,
        feedback.progress(f"Reading {path.name}", path.stat().st_size or None) as done,
        io.TextIOWrapper(file, _encoding(path, file.peek(), note), "replace") as text,
    ):

        def lines() -> Iterator[str]:
            size = shown = 0
            for line in lines_of(text):
                size += len(line)
                if size > shown + MEGABYTE:
                    _check_size(path, size, limit_bytes)
                    done(shown := size)
                yield line

        yield lines()


@contextmanager
def _opened(path: Path, limit_bytes: int) -> "Iterator[io.BufferedReader[io.FileIO]]":
    note_input(path)
    try:
        with io.BufferedReader(io.FileIO(path), MEGABYTE) as file:
            _check_size(path, path.stat().st_size, limit_bytes)
            yield file
    except OSError as error:
        raise TrundleError(f"{path}: {cause_of(error)}") from None


def _check_size(path: Path, size: int, limit_bytes: int) -> None:
    if size > limit_bytes:
        raise TrundleError(f"{path}: larger than the limit of {limit_bytes // MEGABYTE} MB")


def _encoding(path: Path, data: bytes, note: Note) -> str:
    import chardet  # It is slow to import, and most programs read no file.

    # A power cut leaves zeros at the end of a file. A few may be part of a wide character.
    data = data[: (len(data.rstrip(b"\0")) + 3) // 4 * 4] or data
    found = chardet.detect(
        data,
        max_bytes=len(data) + 1,
        include_encodings=_UNICODE + _CODE_PAGES,
        compat_names=False,
    )
    if (encoding := found["encoding"]) is None:
        cause = _NOT_TEXT.get(found["mime_type"] or "", "binary data, not text; save it as UTF-8")
        raise TrundleError(f"{path}: {cause}")
    if encoding in _CODE_PAGES:
        note(f"{path}: read as {encoding}; if a name looks wrong, save the file as UTF-8")
    # `data` may be only the start of a long file, and UTF-8 reads ASCII too.
    return "utf-8" if encoding == "ascii" else encoding


def plain_number(text: str, decimal_comma: bool | None = None) -> str:
    """Rewrite a number in Python's notation. `decimal_comma` is None if the file's mark is unknown.

    Raises ValueError with the cause, for the caller to add the place.
    """
    plain = text.strip().replace("−", "-").removeprefix("'")
    if len(plain) <= _LONGEST_NUMBER:
        if _SPACED_GROUPS.fullmatch(plain):
            plain = re.sub(r"[^-+\d.,]", "", plain)
        if decimal_comma is None and _THOUSANDS.fullmatch(plain):
            raise ValueError(
                f"{quote(text)} is ambiguous: write {plain.replace(',', '.')} "
                f"or {plain.replace(',', '')}"
            )
        point, group = (",", ".") if plain.rfind(",") > plain.rfind(".") else (".", ",")
        if decimal_comma is not None:
            point, group = (",", ".") if decimal_comma else (".", ",")
        if group in plain and re.fullmatch(
            rf"[+-]?[1-9]\d{{0,2}}(\{group}\d{{3}})+(\{point}\d*)?", plain
        ):
            plain = plain.replace(group, "")
        plain = plain.replace(",", ".")
        if _NUMBER.fullmatch(plain) and math.isfinite(float(plain)):
            return plain
    raise ValueError(f"{quote(text)} is not a number" if text.strip() else "a number is missing")


def number(text: str, decimal_comma: bool | None = None) -> float:
    return float(plain_number(text, decimal_comma))


def quote(value: object) -> str:
    """A user's value, short enough for a one-line message."""
    try:
        text = str(value)
    except (ValueError, RecursionError):  # The value has thousands of digits or of brackets.
        text = "…"
    return repr(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "…")


def suggest(word: str, known: Iterable[str]) -> str:
    """The end of a message about a mistyped word: the nearest known one, if any is near."""
    by_folded = {name.casefold(): name for name in known}
    folded = word.casefold()[:_LONGEST_NUMBER]
    with_unit = [name for name in by_folded if name.startswith(folded + "_")]
    near = difflib.get_close_matches(folded, by_folded, 1) or with_unit
    return f"; did you mean {quote(by_folded[near[0]])}?" if near else ""


def plural(count: int, noun: str, ending: str = "s") -> str:
    """For example "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}{ending}"
