"""Splits a table's lines into cells, and judges how its numbers are written."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from trundle_host.common.text import LONGEST_LINE, number

# Where several split the rows equally well the first wins: a comma may be a decimal one.
DELIMITERS = (";", "\t", "|", " ", ",")
# A spreadsheet's error, such as #DIV/0!, is a bad value and not a comment.
COMMENT = re.compile(r"\s*(%|//|```|#(?!DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!))")
MAYBE_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")

_LOOKS_NUMERIC = re.compile(r"'?[-+−]?[.,]?\d([\d.,'’ \u00a0\u202f]*[\d.])?([eE][-+]?\d+)?")
_OPEN_QUOTE = re.compile(r'(?!#)(?:[^"]*+"[^"]*+")*+(?:[^"]*[,;\t])?"[^"]*+\Z')
_ENOUGH_DECIMALS = 3  # A number that keeps this many has lost nothing that matters.


def numbered_lines(
    lines: Iterable[str], error: Callable[[str, int], Exception]
) -> Iterator[tuple[int, str]]:
    """Yield the lines that are not blank, with their numbers and line ends.

    A quoted cell may span lines.
    """
    numbered = enumerate(lines, 1)
    for line, text in numbered:
        is_open = '"' in text and bool(_OPEN_QUOTE.match(text))
        while is_open and len(text) <= LONGEST_LINE:
            if (more := next(numbered, None)) is None:
                raise error("a quote is never closed", line)
            text = text[:-1] + " " + more[1]
            is_open = '"' not in more[1] or bool(_OPEN_QUOTE.match(text))
        if len(text) > LONGEST_LINE and text.strip("\0"):
            raise error(f"longer than the limit of {LONGEST_LINE} characters", line)
        if text.strip(' \t\n,;|"\0\x1a\ufeff\u00a0'):
            yield line, text.strip("\0\x1a\ufeff").replace("\0", " ")


def split(text: str, delimiter: str) -> list[str]:
    if delimiter == " " and '"' not in text:
        return text.split()
    if '"' in text:
        text = text.strip() if delimiter == " " else text.rstrip("\n")
        cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
    else:
        cells = text.split(delimiter)
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def count_numbers(cells: Sequence[str]) -> int:
    return sum(bool(_LOOKS_NUMERIC.fullmatch(cell[:80])) for cell in cells)


def shows_decimal_comma(cells: Iterable[str]) -> set[bool]:
    """True is in the result if a cell has a decimal comma, and False if one has a decimal point.

    Cells whose mark may be a thousands separator do not count.
    """
    return {
        (mark == ",") == (cell.count(mark) == 1)
        for cell in cells
        if _LOOKS_NUMERIC.fullmatch(cell[:80]) and not MAYBE_THOUSANDS.fullmatch(cell)
        if (mark := max(",.", key=cell.rfind)) in cell
    }


def has_lost_digits(column: Sequence[str], decimal_comma: bool | None) -> bool:
    """Whether the last of three numbers in a column seems to be cut off.

    A number that is cut before its decimal mark is far smaller than the other two predict. One that
    is cut after the mark has fewer decimals than they have.
    """
    try:
        first, second, last = (number(cell, decimal_comma) for cell in column)
    except ValueError:
        return False
    step = second - first
    if 4 * abs(last) < abs(second + step) > abs(step):
        return True
    *before, decimals = (len(cell.partition("," if decimal_comma else ".")[2]) for cell in column)
    return decimals < _ENOUGH_DECIMALS <= min(before)
