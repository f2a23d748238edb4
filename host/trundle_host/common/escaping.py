"""Keeps a terminal from obeying control characters in users' text."""

import unicodedata

_UNPRINTABLE = {"Cc", "Cf", "Cs", "Zl", "Zp"}


def safe(text: object) -> str:
    """`text` on one line, with control characters spelled out instead of obeyed."""
    return "".join(
        ascii(character)[1:-1] if unicodedata.category(character) in _UNPRINTABLE else character
        for character in str(text)
    )
