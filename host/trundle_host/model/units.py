"""Converts the core's integers to SI units."""

from trundle.codes import UNSET


def from_micro(word: int) -> float | None:
    """A word in µm, µm/s or µrad as metres, m/s or radians. It is None if the word is unset."""
    return None if word == UNSET else word / 1e6
