"""Rows of numbers under a header, as people and spreadsheets save them."""

import csv
import difflib
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from trundle_host.common.keys import key_name
from trundle_host.common.text import plain_number, quote, suggest
from trundle_host.errors import TrundleError

# Where several split the rows equally well the first wins: a comma may be a decimal one.
_DELIMITERS = (";", "\t", "|", " ", ",")
_SAMPLE_LINES = 300
_LONGEST_LINE = 65_536
# A spreadsheet's error, such as #DIV/0!, is a bad value and not a comment.
_COMMENT = re.compile(r"\s*(%|//|```|#(?!DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!))")
_LOOKS_NUMERIC = re.compile(r"'?[-+−]?[.,]?\d([\d.,'’ \u00a0\u202f]*[\d.])?([eE][-+]?\d+)?")
_OPEN_QUOTE = re.compile(r'(?!#)(?:[^"]*+"[^"]*+")*+(?:[^"]*[,;\t])?"[^"]*+\Z')
_GROUPED = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")

Units = Mapping[str, float]
METRES: Units = {"": 1, "m": 1, "cm": 0.01, "mm": 0.001}
RADIANS: Units = {"": 1, "rad": 1, "deg": math.pi / 180, "degrees": math.pi / 180}


class Column(NamedTuple):
    """A column that a reader knows: the words for it, and a factor for each unit after them."""

    words: str
    units: Units = MappingProxyType({"": 1})


class Found(NamedTuple):
    position: int
    scale: float = 1
    word: str = ""
    unit: str = ""


class Table:
    """Finds the delimiter, the decimal mark and the header. `found` is empty if there is none."""

    def __init__(
        self, path: Path, lines: Iterable[str], known: Mapping[str, Column], needed: Sequence[str]
    ) -> None:
        self.path = path
        self.line = 0
        self.found: dict[str, Found] = {}
        self.header: list[str] = []
        self._known = known
        self._words = {
            f"{word}_{unit}".strip("_"): (name, word, unit)
            for name, column in known.items()
            for word in column.words.split()
            for unit in column.units
        }
        self._rest = self._lines(lines)
        sample = list(islice(self._rest, _SAMPLE_LINES))
        sample = sample[self._find_header(sample, needed) :]
        self._sample = [(n, text) for n, text in sample if not _COMMENT.match(text)]
        self._delimiter = max(_DELIMITERS, key=self._numeric_rows)
        rows = [_split(text, self._delimiter) for _, text in self._sample]
        self.decimal_comma = _decimal_comma(rows, self._delimiter)
        # "#" and a tab may head a column of row numbers, or only mark the header as a comment.
        short = max(map(len, rows), default=0) == len(self.header) - 1
        if short and not self.header[0] and set(self._match(self.header[-1:])) & set(needed):
            self.header = self.header[1:]
            self.found = self._match(self.header)
        skipped = self._skip_preamble(rows)
        self.first_row = rows[skipped]

    def rows(self) -> Iterator[list[str]]:
        """Each row, as wide as the header or else the first row. `line` follows along."""
        width = len(self.header or self.first_row)
        for line, text in chain(self._sample, self._rest):
            self.line = line
            cells = _split(text, self._delimiter)
            if not cells or cells == self.header or _COMMENT.match(text):
                continue
            if len(cells) > width and (self.header or len(cells) > len(self.found)):
                raise self.error(
                    f"{len(cells)} values where {width} are expected; "
                    "decimal commas need semicolons between the columns"
                )
            yield cells + [""] * (width - len(cells))

    def plain(self, cells: list[str], name: str) -> str:
        """The number in a named column, as text that loses no digit."""
        cell = cells[self.found[name].position]
        if len(cell) < 32 and cell.isascii():
            digits = cell.removeprefix("-")
            if (digits if self.decimal_comma else digits.replace(".", "", 1)).isdigit():
                return cell
        try:
            return plain_number(cell, self.decimal_comma)
        except ValueError as error:
            raise self.error(f"{name}: {error}") from None

    def number(self, cells: list[str], name: str) -> float:
        return float(self.plain(cells, name)) * self.found[name].scale

    def error(self, cause: str, line: int | None = None) -> TrundleError:
        return TrundleError(f"{self.path}: line {line or self.line}: {cause}")

    def assume(self, names: Sequence[str]) -> None:
        """Name the columns by position. "-" skips one."""
        self.found = {name: Found(index) for index, name in enumerate(names) if name != "-"}
        self.first_row += [""] * (len(names) - len(self.first_row))
        self.header += [""] * (len(names) - len(self.header) if self.header else 0)

    def refuse_header(self, needed: Sequence[str], remedy: str) -> TrundleError:
        """For a header that lacks a needed column."""
        named = self._match(self.header)
        missing = next(name for name in needed if name not in named)
        near = difflib.get_close_matches(missing, [cell.casefold() for cell in self.header], 1)
        hint = f" ({quote(near[0])} is not a word for it)" if near else ""
        return self.error(f"the header has no column {missing}{hint}; {remedy}")

    def refuse_misspelt(self) -> None:
        """Other columns are ignored, but not one that was nearly a known one."""
        taken = {found.position for found in self.found.values()}
        free = [name for name in self._known if name not in self.found and len(name) > 3]
        for position, cell in enumerate(self.header):
            word = _header_word(cell)
            if position not in taken and difflib.get_close_matches(word, free, 1, 0.75):
                raise self.error(f"unknown column {quote(cell)}{suggest(word, free)}")

    def _lines(self, lines: Iterable[str]) -> Iterator[tuple[int, str]]:
        numbered = enumerate(lines, 1)
        for line, text in numbered:
            while '"' in text and len(text) <= _LONGEST_LINE and _OPEN_QUOTE.match(text):
                if (more := next(numbered, None)) is None:
                    raise self.error("a quote is never closed", line)
                text += more[1]
            if len(text) > _LONGEST_LINE:
                raise self.error(f"longer than the limit of {_LONGEST_LINE} characters", line)
            if text.strip(' \t\n,;|"\0\x1a\ufeff\u00a0'):
                yield line, text.strip("\n\0\x1a\ufeff").replace("\n", " ").replace("\0", " ")

    def _find_header(self, sample: list[tuple[int, str]], needed: Sequence[str]) -> int:
        for index, (self.line, text) in enumerate(sample):
            for delimiter in (*_DELIMITERS[:3], ",", " "):
                cells = _split(text.lstrip("#%/ "), delimiter)
                if len(cells) < len(needed) or _numbers(cells) > 1:
                    continue
                found = self._match(cells)
                # A sentence in a title may hold "x" and "y" too.
                prose = delimiter == " " and 2 * len(found) <= len(cells)
                if all(name in found for name in needed) and not prose:
                    self.header, self.found = cells, self._match(cells, strict=True)
                    return index + 1
        return 0

    def _match(self, cells: list[str], strict: bool = False) -> dict[str, Found]:
        found: dict[str, Found] = {}
        for position, cell in enumerate(cells):
            if match := self._words.get(_header_word(cell)):
                name, word, unit = match
                column = self._known[name]
                # The word listed first wins, so that `true_x` is taken before a plain `x`.
                rank = column.words.split().index
                if name in found and strict and found[name].word == word:
                    raise self.error(f"two columns are called {quote(cell)}")
                if name not in found or rank(word) < rank(found[name].word):
                    found[name] = Found(position, column.units[unit], word, unit)
        return found

    def _numeric_rows(self, delimiter: str) -> int:
        if delimiter == " " and any(" " in cell for cell in self.header):
            return 0
        if len(self.header) > 1 and not any(delimiter in text for _, text in self._sample):
            return -1
        return 1 + sum(_numbers(_split(text, delimiter)) > 1 for _, text in self._sample)

    def _skip_preamble(self, rows: list[list[str]]) -> int:
        """Drop titles, an unknown header or a row of units, but never a damaged row of data."""
        width = len(rows[-1]) if rows else 0
        for index, cells in enumerate(rows):
            numbers = _numbers(cells)
            if self.found and index == 0 and not numbers and self._take_units(cells):
                continue
            if self.found or (numbers and len(cells) >= width) or 1 < numbers == len(cells):
                self._sample = self._sample[index:]
                self.line = self.line if self.header else self._sample[0][0]
                return index
            self.header = cells if len(cells) >= width > 1 else []
            self.line = self._sample[index][0]
        raise TrundleError(f"{self.path}: holds no rows of numbers")

    def _take_units(self, cells: list[str]) -> bool:
        units = {
            name: _header_word(cells[found.position])
            for name, found in self.found.items()
            if found.position < len(cells) and len(self._known[name].units) > 1
        }
        if not all(unit in self._known[name].units for name, unit in units.items()):
            return False
        for name, unit in units.items():
            if unit:
                scale = self._known[name].units[unit]
                self.found[name] = self.found[name]._replace(scale=scale, unit=unit)
        return True


def _split(text: str, delimiter: str) -> list[str]:
    if delimiter == " " and '"' not in text:
        return text.split()
    if '"' in text:
        text = text.strip() if delimiter == " " else text
        cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
    else:
        cells = text.split(delimiter)
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _numbers(cells: list[str]) -> int:
    return sum(bool(_LOOKS_NUMERIC.fullmatch(cell[:80])) for cell in cells)


def _header_word(cell: str) -> str:
    spelled = cell[:80].replace("µ", "u").replace("μ", "u").replace("°", " deg")
    return re.sub(r"[\W_]+", "_", key_name(spelled)).strip("_")


def _decimal_comma(rows: list[list[str]], delimiter: str) -> bool | None:
    """Which mark the numbers use, judged by those that cannot be a group of thousands."""
    cells = [cell for row in rows for cell in row if _LOOKS_NUMERIC.fullmatch(cell[:80])]
    marks = set()
    for cell in cells:
        mark = max(",.", key=cell.rfind)
        if mark in cell and not _GROUPED.fullmatch(cell):
            marks.add((mark == ",") == (cell.count(mark) == 1))
    if len(marks) == 1:
        return marks.pop()
    if not marks and delimiter == ";" and not any("." in cell for cell in cells):
        return any("," in cell for cell in cells) or None
    return None
