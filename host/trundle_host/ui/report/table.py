"""A table that reads the same in the terminal and in a page, where its rows lead to moments."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from trundle_host.model.route import Point


class Cell(NamedTuple):
    text: str
    badge: str = ""  # a corner's kind or a rule's status, which gives it a colour
    t_s: float | None = None  # a moment of its own, other than the row's


class ReportRow(NamedTuple):
    cells: list[Cell]
    t_s: float | None
    place_m: Point | None = None  # what the map shows for it, if not the robot at that moment


@dataclass
class ReportTable:
    id: str
    title: str
    headings: Sequence[str]
    right: Sequence[int] = ()  # the columns of numbers
    note: str = ""
    place: Literal["top", "left", "right"] = "left"  # in a page: above the map, or below it
    rows: list[ReportRow] = field(default_factory=list)

    def add(self, t_s: float | None, *cells: Cell | str, place_m: Point | None = None) -> None:
        row = [Cell(cell) if isinstance(cell, str) else cell for cell in cells]
        self.rows.append(ReportRow(row, t_s, place_m))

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
            [row._replace(cells=[row.cells[index] for index in kept]) for row in self.rows],
        )

    def as_json(self) -> dict[str, Any]:
        """Rows and cells become lists, which keeps the report of a long log small."""
        return vars(self.trimmed())
