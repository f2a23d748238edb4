"""Moving bytes under the heap lock, for both links."""

from trundle.compat import micropython, ptr8


@micropython.viper
def copy(target: object, at: int, source: object, start: int, size: int) -> int:
    """Without a slice, which would allocate. Returns the index in `target` after the copy."""
    to = ptr8(target)
    data = ptr8(source)
    for index in range(size):
        to[at + index] = data[start + index]
    return at + size
