"""JSON as people write it, with comments and trailing commas, read within bounded memory."""

import gc
import re
from pathlib import Path
from typing import Any

import rapidjson

from trundle_host.common.text import MEGABYTE, quote
from trundle_host.errors import TrundleError

DEEPEST = 32
MOST_VALUES = 3_000_000  # as many as the longest route has
_MORE_FOR_A_FEATURE = 20
_OF_A_FEATURE = ('"geometry"', '"vehicletypeid"')  # A layout has one for each node and each edge.


class _TwoValues(Exception):
    pass


class _Decoder(rapidjson.Decoder):
    # With a list, `end_object` gets every pair, even one whose key is repeated.
    start_object: Any = list

    def end_object(self, pairs: Any) -> dict[str, Any]:
        made = dict(pairs)
        if len(made) < len(pairs):
            for key, value in pairs:
                if made[key] is not value and made[key] != value:
                    raise _TwoValues(key)
        return made


_decode = _Decoder(parse_mode=rapidjson.PM_COMMENTS | rapidjson.PM_TRAILING_COMMAS)


def has_comments(data: bytes) -> bool:
    """Outside its strings, JSON has a slash only where a comment begins or ends."""
    return b"/" in re.sub(rb'"(?:[^"\\]|\\.)*+"', b"", data.replace(b"\0", b""))


def parse_json(path: Path, whole: str) -> Any:
    """Parse the text of a file. `path` is only for messages."""
    # A value costs up to fifty times its text in memory, so they are counted before they are made.
    pieces = (whole[at : at + MEGABYTE].lower() for at in range(0, len(whole), MEGABYTE))
    features = sum(piece.count(key) for piece in pieces for key in _OF_A_FEATURE)
    if sum(map(whole.count, ",[{")) > MOST_VALUES + _MORE_FOR_A_FEATURE * features:
        raise TrundleError(f"{path}: more than the limit of {MOST_VALUES} values")
    whole = whole.replace("\t", " ")  # JSON forbids a tab in a name
    try:
        data = _decode(whole)
        _limit_depth(data)
    except _TwoValues as key:
        raise TrundleError(f"{path}: the key {quote(key)} has two values in one object") from None
    except rapidjson.JSONDecodeError as error:
        raise TrundleError(f"{path}: {_placed(str(error), whole)}") from None
    except RecursionError:
        raise TrundleError(f"{path}: nested deeper than the limit of {DEEPEST}") from None
    except ValueError:
        raise TrundleError(f"{path}: holds a number with thousands of digits") from None
    return data


def parse_embedded(text: str) -> dict[str, Any] | None:
    """An object that was saved as a string, as GIS programs do. None if it is not one."""
    try:
        data = _decode(text) if len(text) < MEGABYTE else None
    except (ValueError, RecursionError, _TwoValues):
        return None
    return data if isinstance(data, dict) else None


def _placed(message: str, text: str) -> str:
    """Turn the parser's byte offset into a line and a column."""
    if (found := re.fullmatch(r"Parse error at offset (\d+): (.*?)\.?", message)) is None:
        return f"not JSON: {message}"
    at = int(found[1])
    if not text.isascii():
        at = len(text.encode()[:at].decode(errors="ignore"))
    line, column = text.count("\n", 0, at) + 1, at - text.rfind("\n", 0, at)
    rest = text[at : at + 80].partition("\n")[0].strip()
    near = f", at {quote(rest)}" if rest else ""
    return f"line {line}, column {column}: not JSON: {found[2].lower()}{near}"


def _limit_depth(data: Any) -> None:
    level = [data]
    for _ in range(DEEPEST + 1):
        # This quickly gives all that these lists and objects hold.
        level = gc.get_referents(*level)
    if any(isinstance(value, dict | list) for value in level):
        raise RecursionError
