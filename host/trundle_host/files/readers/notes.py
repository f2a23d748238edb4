"""What a reader guessed or left out, told once however often it happened."""

from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path


class Notes:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._places: dict[str, str] = {}
        self._counts: Counter[str] = Counter()

    def add(self, text: str, place: int | str = "", count: int = 1) -> None:
        """Add a note. If `place` is a number, it is a line of the file."""
        self._places.setdefault(text, place if isinstance(place, str) else f"line {place}")
        self._counts[text] += count

    def add_lines(self, text: str, lines: Collection[int]) -> None:
        """Add one note for all of these lines, if there are any."""
        if len(lines):
            self.add(text, min(lines), len(lines))

    def __iter__(self) -> Iterator[str]:
        for text, place in self._places.items():
            if place and (more := self._counts[text] - 1):
                place += f" and {more:,} more"
            yield ": ".join(filter(None, (str(self._path), place, text)))
