"""Rows of numbers under a header, as people and spreadsheets save them."""

import difflib
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import chain

from trundle_host.common.names import listed
from trundle_host.common.text import plain_number, quote, suggest
from trundle_host.errors import TrundleError
from trundle_host.files.readers.cells import (
    COMMENT,
    MAYBE_THOUSANDS,
    count_numbers,
    has_lost_digits,
    shows_decimal_comma,
)
from trundle_host.files.readers.columns import header_word
from trundle_host.files.readers.table_header import TableHeader


class Table(TableHeader):
    """Once the rows are read, `notes` holds every guess and all that was left out."""

    _has_line_end = True
    _named_by_user = 0  # how many columns, from the left

    @cached_property
    def decimal_comma(self) -> bool | None:
        """Whether the file uses decimal commas, or None if nothing shows.

        Only columns of numbers count, since 1.1.1 may be a name.
        """
        cells = [row[at] for _, row in self._rows for at in self._numeric() if at < len(row)]
        if len(shown := shows_decimal_comma(cells)) == 1:
            return shown.pop()
        if shown or self._delimiter != ";" or not any(map(MAYBE_THOUSANDS.fullmatch, cells)):
            return None
        comma = not any("." in cell for cell in cells)
        self.notes.add(f"{'commas' if comma else 'points'} were taken for decimal marks")
        return comma or None

    def rows(self) -> Iterator[list[str]]:
        """Yield each row, padded to the table's width. Meanwhile `line` is that row's line."""
        width = len(self.header or self.first_row)
        self._note_ignored_columns(width)
        for line, text in chain(self._sample, self._rest):
            cells = self._split(text)
            if (
                not cells
                or cells == self.header
                or (COMMENT.match(text) and self._skips(line, text))
            ):
                continue
            self.line, self._has_line_end = line, text.endswith("\n")
            if len(cells) > width and (self.header or len(cells) > len(self.found)):
                raise self.error(
                    f"{len(cells)} values where {width} are expected; "
                    "decimal commas need semicolons between the columns"
                )
            yield cells + [""] * (width - len(cells))

    def recorded_rows(self, totals: Collection[str] = ()) -> Iterator[list[str]]:
        """As `rows`, but without a last row in which the recorder was cut off."""
        latest: deque[list[str]] = deque(maxlen=3)
        held_line = 0
        for cells in self.rows():
            self.line, held_line = held_line, self.line
            if latest:
                yield latest[-1]
            latest.append(cells)
        self.line = held_line
        if self.seems_cut_off(latest, totals):
            self.notes.add("left out, as it seems to be cut off", self.line)
        elif latest:
            yield latest[-1]

    def seems_cut_off(self, last_rows: Sequence[list[str]], totals: Collection[str] = ()) -> bool:
        """Whether the last number has lost digits.

        If the row has its line end, only the columns in `totals` are judged, since only they change
        evenly enough.
        """
        if len(last_rows) < 3:
            return False
        at = max(index for index, cell in enumerate(last_rows[-1]) if cell)
        suspects = {self.found[name].position for name in totals}
        return at in (suspects if self._has_line_end else self._numeric()) and has_lost_digits(
            [row[at] for row in last_rows], self.decimal_comma
        )

    def plain(self, cells: list[str], name: str) -> str:
        """The number in a named column, as text that loses no digit."""
        cell = cells[self.found[name].position]
        comma = self.decimal_comma
        if len(cell) < 32 and cell.isascii():
            digits = cell.removeprefix("-")
            if (digits if comma else digits.replace(".", "", 1)).isdigit():
                return cell
        try:
            plain = plain_number(cell, comma)
        except ValueError as error:
            raise self.error(f"{name}: {error}") from None
        if "." not in plain and MAYBE_THOUSANDS.fullmatch(cell):
            self.notes.add(f"{name}: {cell[-4]!r} was taken for a thousands separator", self.line)
        return plain

    def number(self, cells: list[str], name: str) -> float:
        return float(self.plain(cells, name)) * self.found[name].scale

    def assume(self, names: Sequence[str]) -> None:
        """Name the columns by position, each as a header would. "-" skips one."""
        self.found = dict(filter(None, map(self.vocabulary.find, names, range(len(names)))))
        self.first_row += [""] * (len(names) - len(self.first_row))
        self.header += [""] * (len(names) - len(self.header) if self.header else 0)
        self._named_by_user = len(names)

    def refuse_header(self, needed: Sequence[str], remedy: str) -> TrundleError:
        """The error for a header that lacks a needed column, or for a missing header."""
        line, header = (self.line, self.header) if self.header else self.commented_header
        if not header:
            return self.error(f"there is no header; {remedy}")
        named = self.vocabulary.match(header)
        missing = next((name for name in needed if name not in named), needed[0])
        near = difflib.get_close_matches(missing, [cell.casefold() for cell in header], 1)
        hint = f"{quote(near[0])} is not a word for it" if near else f"it has {listed(header)}"
        return self.error(f"the header has no column {missing} ({hint}); {remedy}", line)

    def refuse_misspelt(self) -> None:
        """Raise for a heading that is nearly a known one. Other unknown columns are ignored."""
        taken = {found.position for found in self.found.values()}
        free = [
            name for name in self.vocabulary.columns if name not in self.found and len(name) > 3
        ]
        for position, cell in enumerate(self.header):
            word = header_word(cell)
            if position not in taken and difflib.get_close_matches(word, free, 1, 0.75):
                raise self.error(f"unknown column {quote(cell)}{suggest(word, free)}")

    def _skips(self, line: int, marked: str) -> bool:
        comment = self._is_comment(marked)
        if not comment:
            self.notes.add("read as a row; a comment has a space after its mark", line)
        elif count_numbers(self._split(marked.lstrip("#%/ "))) >= max(len(self._needed) - 1, 2):
            self.notes.add("left out as a comment", line)
        return comment

    def _note_ignored_columns(self, width: int) -> None:
        taken = {found.position for found in self.found.values()}
        names = [
            self.header[at] if self.header and self.header[at] else f"number {at + 1}"
            for at in range(self._named_by_user, width)
            if at not in taken
        ]
        if names:
            noun = "column" if len(names) == 1 else "columns"
            self.notes.add(f"ignored {noun} {listed(names)}")
