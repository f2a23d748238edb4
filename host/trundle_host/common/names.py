"""Finding and listing the names that users give."""

import unicodedata
from collections.abc import Sequence

from trundle_host.common.text import quote, suggest
from trundle_host.errors import TrundleError

_MOST_LISTED = 12


def listed(names: Sequence[object]) -> str:
    """Quote the first few names, so that they fit on one line."""
    shown, more = ", ".join(map(quote, names[:_MOST_LISTED])), len(names) - _MOST_LISTED
    return f"{shown} and {more:,} more" if more > 0 else shown


def _folded(name: str) -> str:
    """Names that look the same give the same result, such as one with a no-break space."""
    return unicodedata.normalize("NFKC", name).casefold()


def find_node(names: Sequence[str], wanted: str, place: str, kind: str = "node") -> int:
    """The index of the first node with this id. Letter case is ignored if none matches exactly."""
    wanted = wanted.strip()
    if wanted in names:
        return names.index(wanted)
    alike = {name for name in names if _folded(name) == _folded(wanted)}
    if len(alike) == 1:
        return names.index(alike.pop())
    hint = suggest(wanted, names) or f"; the ids include {', '.join(map(quote, names[:3]))}"
    raise TrundleError(f"{place}: there is no {kind} {quote(wanted)}{hint}")
