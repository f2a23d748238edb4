"""From the name of a source of fixes to its word in a FIX, for the host and for a program."""

from trundle.crc import crc16

_LONGEST_NAME = 64


def source_word(name: str) -> int:
    """It is never 0, which stands for fixes with no name. Raises ValueError."""
    if not isinstance(name, str) or not 0 < len(name.strip()) <= len(name) <= _LONGEST_NAME:
        raise ValueError("source must be a name of 1 to " + str(_LONGEST_NAME) + " characters")
    data = name.encode()
    return 1 + crc16(data, 0, len(data), 0xFFFF)
