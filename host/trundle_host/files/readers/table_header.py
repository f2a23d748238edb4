"""Where a table's header and rows begin, and what splits its columns."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path

from trundle_host.common.text import quote
from trundle_host.errors import TrundleError
from trundle_host.files.readers.cells import (
    COMMENT,
    DELIMITERS,
    count_numbers,
    numbered_lines,
    split,
)
from trundle_host.files.readers.columns import Column, Found, Vocabulary
from trundle_host.files.readers.notes import Notes

_SAMPLE_LINES = 300
_MARKED_NAME = re.compile(r"\s*(#+|%+|//)[^\s#%]")


class TableHeader:
    """Judges a table by its first lines. `found` is empty if no header has known words."""

    def __init__(
        self, path: Path, lines: Iterable[str], known: Mapping[str, Column], needed: Sequence[str]
    ) -> None:
        self.path = path
        self.line = 0
        self.found: dict[str, Found] = {}
        self.header: list[str] = []
        self.commented_header: tuple[int, list[str]] = (0, [])  # of unknown words, with its line
        self.notes = Notes(path)
        self.vocabulary = Vocabulary(known)
        self._needed = needed
        self._header_delimiter = ""
        self._rest = numbered_lines(lines, self.error)
        sample = list(islice(self._rest, _SAMPLE_LINES))
        self._sample = sample[self._find_header(sample, needed) :]
        self._delimiter = max(DELIMITERS, key=self._numeric_rows)
        if self.header and self._numeric_rows(self._delimiter) == 1:
            self._delimiter = self._header_delimiter  # No row is sound, so the rows cannot tell.
        rows = ((n, self._split(t)) for n, t in self._sample if not self._is_comment(t))
        self._rows = [(n, cells) for n, cells in rows if cells not in ([], self.header)]
        self._drop_comment_mark()
        self._skip_preamble()
        self.first_row = self._rows[0][1]

    def error(self, cause: str, line: int | None = None) -> TrundleError:
        return TrundleError(f"{self.path}: line {line or self.line}: {cause}")

    def _split(self, text: str) -> list[str]:
        return split(text, self._delimiter)

    def _numeric(self) -> set[int]:
        columns = self.vocabulary.columns
        return {found.position for name, found in self.found.items() if columns[name].numeric}

    def _is_comment(self, text: str) -> bool:
        """Where a row may begin with a name, `#2,5,0` is a row and `# 2,5,0` is a comment."""
        return bool(COMMENT.match(text)) and not (
            _MARKED_NAME.match(text)
            and "id" in self.vocabulary.columns
            and 0 not in self._numeric()
            and count_numbers(self._split(text)[1:]) > 1
        )

    def _find_header(self, sample: list[tuple[int, str]], needed: Sequence[str]) -> int:
        for index, (self.line, text) in enumerate(sample):
            for delimiter in (*DELIMITERS[:3], ",", " "):
                cells = split(text.lstrip("#%/ "), delimiter)
                if len(cells) < len(needed) or count_numbers(cells) > 1:
                    continue
                found = self.vocabulary.match(cells)
                # A sentence in a title may hold "x" and "y" too.
                prose = delimiter == " " and 2 * len(found) <= len(cells)
                if all(name in found for name in needed) and not prose:
                    try:
                        self.header, self.found = cells, self.vocabulary.match(cells, strict=True)
                    except ValueError as twice:
                        raise self.error(f"two columns are called {quote(twice)}") from None
                    self._header_delimiter = delimiter
                    self._note_titles(line for line, t in sample[:index] if not COMMENT.match(t))
                    return index + 1
        return 0

    def _drop_comment_mark(self) -> None:
        """A `#` and a tab may head a column of row numbers, or mark the header as a comment."""
        width = max((len(cells) for _, cells in self._rows), default=0)
        ends_with_needed = set(self.vocabulary.match(self.header[-1:])) & set(self._needed)
        if len(self.header) == width + 1 and not self.header[0] and ends_with_needed:
            self.header = self.header[1:]
            self.found = self.vocabulary.match(self.header)

    def _note_titles(self, lines: Iterable[int]) -> None:
        for line in lines:
            self.notes.add("left out as a title", line)

    def _numeric_rows(self, delimiter: str) -> int:
        texts = [text for _, text in self._sample]
        texts = [text for text in texts if not COMMENT.match(text)] or texts
        if delimiter == " " and any(" " in cell for cell in self.header):
            return 0
        if len(self.header) > 1 and not any(delimiter in text for text in texts):
            return -1
        return 1 + sum(count_numbers(split(text, delimiter)) > 1 for text in texts)

    def _skip_preamble(self) -> None:
        """Drop titles, an unknown header or a row of units, but never a damaged row of data."""
        width = len(self._rows[-1][1]) if self._rows else 0
        titles = []
        for index, (line, cells) in enumerate(self._rows):
            numbers = count_numbers(cells)
            may_be_units = not index and not numbers
            if may_be_units and (united := self.vocabulary.with_units(self.found, cells)):
                self.found = united
                continue
            if self.found or (numbers and len(cells) >= width) or 1 < numbers == len(cells):
                break
            self.header, self.line = cells if len(cells) >= width > 1 else [], line
            titles.append(line)
        else:
            raise TrundleError(f"{self.path}: holds no rows of numbers")
        self._note_titles(titles[: -1 if self.header else None])
        above = [(n, self._split(text.lstrip("#%/ "))) for n, text in self._sample if n < line]
        fitting = [(n, row) for n, row in above if len(row) == width and not count_numbers(row)]
        self.commented_header = fitting[-1] if fitting else (0, [])
        skipped = {n for n, _ in self._rows[:index]}
        self._sample = [(n, text) for n, text in self._sample if n not in skipped]
        self._rows = self._rows[index:]
        self.line = self.line if self.header else line
