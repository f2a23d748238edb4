"""The gaps between the files of a folder: why nothing was recorded, and for how long."""

from trundle.fixed import LARGEST

# A recorder states one of these in the file that follows the gap.
SERVICE = "service"
RESET = "reset"
LINK = "link"
DISK = "disk"
# The reader finds these.
MISSING = "missing"
UNKNOWN = "unknown"
SEPARATE = "separate"  # The two logs were recorded separately, so no ticks count as lost.

_TEXTS = {
    SERVICE: "nothing was recorded while the service was not running",
    RESET: "nothing was recorded while the board was reset",
    LINK: "nothing was recorded while the board was not connected",
    DISK: "nothing was recorded while the log could not be written",
    MISSING: "files are missing from the folder",
}
_WRAP_S = (LARGEST + 1) / 1e6
_CLOCKS_AGREE_S = 60.0


def describe(gap: str, lost: int) -> str:
    """A hole in words. `gap` is empty for a hole inside a file, or one of unknown cause."""
    if not gap:
        return f"{lost} ticks are lost"
    return _TEXTS.get(gap, "nothing was recorded between two runs")


def elapsed_s(from_us: int, to_us: int, by_wall_clock_s: float | None) -> float:
    """The time between two stamps of one board's clock, which wraps every 17.9 minutes.

    The wall clock serves only to count the wraps. If it was set meanwhile, no wrap is assumed.
    """
    least_s = ((to_us - from_us) & LARGEST) / 1e6
    if by_wall_clock_s is None:
        return least_s
    span_s = least_s + max(round((by_wall_clock_s - least_s) / _WRAP_S), 0) * _WRAP_S
    return span_s if abs(span_s - by_wall_clock_s) <= _CLOCKS_AGREE_S else least_s
