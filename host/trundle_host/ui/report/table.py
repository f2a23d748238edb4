"""A table that reads the same in the terminal and in a page, where its rows lead to moments."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple


class Cell(NamedTuple):
    text: str
    badge: str = ""  # a corner's kind or a rule's status, which gives it a colour
    t_s: float | None = None  # a moment of its own, other than the row's


class ReportRow(NamedTuple):
    cells: list[Cell]
    t_s: float | None


@dataclass
class ReportTable:
    id: str
    title: str
    headings: Sequence[str]
    right: Sequence[int] = ()  # the columns of numbers
    note: str = ""
    place: Literal["top", "left", "right"] = "left"  # in a page: above the map, or below it
    rows: list[ReportRow] = field(default_factory=list)

    def add(self, t_s: float | None, *cells: Cell | str) -> None:
        self.rows.append(ReportRow([Cell(c) if isinstance(c, str) else c for c in cells], t_s))

    def trimmed(self) -> "ReportTable":
        """Without the columns that are empty in every row."""
        kept = [i for i in range(len(self.headings)) if any(row.cells[i].text for row in self.rows)]
        return ReportTable(
            self.id,
            self.title,
            [self.headings[index] for index in kept],
            [kept.index(index) for index in self.right if index in kept],
            self.note,
            self.place,
            [ReportRow([row.cells[index] for index in kept], row.t_s) for row in self.rows],
        )

    def as_json(self) -> dict[str, Any]:
        """Rows and cells become lists, which keeps the report of a long log small."""
        return vars(self.trimmed())
