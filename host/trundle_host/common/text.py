"""From a file's bytes to its text, and from a piece of text to a number."""

import codecs
import difflib
import io
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from trundle_host.common import feedback
from trundle_host.errors import TrundleError, cause_of

MEGABYTE = 1 << 20

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d{1,3})?", re.ASCII)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_SPACED_GROUPS = re.compile(r"[+-]?[1-9]\d{0,2}([ '’\u00a0\u202f\u2009]\d{3})+([.,]\d*)?")
_LONGEST_NUMBER = 64
_LONGEST_QUOTE = 40

# Bytes that are not UTF-8 come from a Windows code page, and only ever matter inside names.
codecs.register_error(
    "trundle.windows",
    lambda error: (
        (error.object[error.start : error.end].decode("cp1252", "replace"), error.end)
        if isinstance(error, UnicodeDecodeError)
        else ("?", 0)
    ),
)


def read_bytes(path: Path, limit_bytes: int) -> bytes:
    try:
        with path.open("rb") as file:
            # A pipe states no size, so the read is bounded too.
            too_large = path.stat().st_size > limit_bytes
            data = b"" if too_large else file.read(limit_bytes + 1)
    except OSError as error:
        raise TrundleError(f"{path}: {cause_of(error)}") from None
    if too_large or len(data) > limit_bytes:
        raise TrundleError(f"{path}: larger than the limit of {limit_bytes // MEGABYTE} MB")
    return data


def _open_text(path: Path, limit_bytes: int) -> io.TextIOWrapper:
    """The file as text, whatever its encoding and line ends."""
    data = read_bytes(path, limit_bytes)
    if data.startswith(b"PK\x03\x04"):
        raise TrundleError(f"{path}: a workbook or zip archive, not text; save it as CSV")
    if data.startswith(b"\x1f\x8b"):
        raise TrundleError(f"{path}: compressed with gzip; unpack it first")
    encoding = _encoding(data)
    if data[:4096].decode(encoding, "replace").rstrip("\0").count("\0") > 2:
        raise TrundleError(f"{path}: binary data, not text")
    errors = "trundle.windows" if encoding == "utf-8-sig" else "replace"
    return io.TextIOWrapper(io.BytesIO(data), encoding, errors)


def read_text(path: Path, limit_bytes: int) -> str:
    return _open_text(path, limit_bytes).read().rstrip("\x1a")


@contextmanager
def read_lines(path: Path, limit_bytes: int) -> Iterator[Iterator[str]]:
    """The lines of a file that may be long, with a progress bar."""
    text = _open_text(path, limit_bytes)
    with feedback.progress(f"Reading {path.name}", path.stat().st_size or None) as done:

        def lines() -> Iterator[str]:
            for megabytes, batch in enumerate(iter(lambda: text.readlines(MEGABYTE), [])):
                done(megabytes * MEGABYTE)
                yield from batch

        yield lines()


def _encoding(data: bytes) -> str:
    for mark, encoding in _BOMS:
        if data.startswith(mark):
            return encoding
    # UTF-16 with no mark shows as a zero beside each ASCII character.
    head = data[:200]
    if len(head) >= 4 and 0 not in head[::2] and head[1::2].count(0) > len(head) // 4:
        return "utf-16-le"
    if len(head) >= 4 and 0 not in head[1::2] and head[::2].count(0) > len(head) // 4:
        return "utf-16-be"
    return "utf-8-sig"


def plain_number(text: str, decimal_comma: bool | None = None) -> str:
    """`text` as Python writes numbers. `decimal_comma` is None where the file does not tell.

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
    except (ValueError, RecursionError):  # thousands of digits, or of brackets
        text = "…"
    return repr(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "…")


def suggest(word: str, known: Iterable[str]) -> str:
    """The end of a message about a mistyped word: the nearest known one, if any is near."""
    by_folded = {name.casefold(): name for name in known}
    folded = word.casefold()[:_LONGEST_NUMBER]
    near = difflib.get_close_matches(folded, by_folded, 1) or list(_longer(folded, by_folded))
    return f"; did you mean {quote(by_folded[near[0]])}?" if near else ""


def _longer(word: str, known: Iterable[str]) -> Iterator[str]:
    """Names that are `word` and a unit."""
    return (name for name in known if name.startswith(word + "_"))
