"""Between settings in SI units, named `section.key`, and the core's integers."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, get_args

from trundle import codes
from trundle.config import Config
from trundle_host.settings.declare import Declaration, Slot, Values
from trundle_host.settings.sections import Sections


@dataclass(frozen=True)
class Row:
    """One setting of the table."""

    name: str
    default: Any
    choices: tuple[Any, ...]  # where its type lists them
    declared: Declaration

    @property
    def slot(self) -> Slot:
        assert self.declared.slot is not None
        return self.declared.slot

    def to_word(self, value: Any) -> int:
        if value is None:
            return codes.UNSET
        if self.slot.to_word:
            return self.slot.to_word(value)
        if isinstance(value, str):
            return self.choices.index(value)
        return round(float(value) * self.slot.scale(self.name))

    def from_word(self, word: int) -> Any:
        """The value with the fewest digits that gives this word: 20°, and not 20.000009°."""
        scale = self.slot.scale(self.name)
        if self.slot.from_word:
            return self.slot.from_word(word)
        if isinstance(self.default, str):
            return dict(enumerate(self.choices)).get(word, word)
        if scale == 1:
            return word
        candidates = (round(word / scale, digits) for digits in range(12))
        return next(value for value in candidates if round(value * scale) == word)

    def bounds(self) -> tuple[int, int]:
        """The least and the greatest word."""
        ends = self.choices or (self.declared.least, self.declared.most)
        words = [self.to_word(end) for end in ends]
        return self.slot.bounds or (min(words), max(words))


def _rows() -> Iterator[Row]:
    for section_name, section in Sections.model_fields.items():
        model: Any = section.annotation
        for key, field in model.model_fields.items():
            declared = next(item for item in field.metadata if isinstance(item, Declaration))
            listed = (False, True) if field.annotation is bool else get_args(field.annotation)
            choices = listed if declared.least is None else ()
            yield Row(f"{section_name}.{key}", field.default, choices, declared)


ROWS = list(_rows())
CORE_ROWS = sorted((row for row in ROWS if row.declared.slot), key=lambda row: row.slot.index)


def to_words(values: Values) -> list[int]:
    words = []
    for row in CORE_ROWS:
        value, follows = values[row.name], row.declared.follows
        words.append(row.to_word(follows(values) if value is None and follows else value))
    return words


def to_config(values: Values) -> Config:
    return Config(to_words(values))


def from_config(config: Config) -> dict[str, Any]:
    """The settings that give these words.

    A default that is derived from another setting is left out, so that it goes on following that
    setting.
    """
    words = {row.name: getattr(config, row.slot.name) for row in CORE_ROWS}
    values = {
        row.name: row.from_word(words[row.name])
        for row in CORE_ROWS
        if words[row.name] != codes.UNSET
    }
    for row in CORE_ROWS:
        follows = row.declared.follows
        if follows and row.to_word(follows(values)) == words[row.name]:
            del values[row.name]
    return values
