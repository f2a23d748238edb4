"""Lets one worker compile each build of the tick, while any other that needs it waits."""

import hashlib
from contextlib import contextmanager
from functools import cache

from platformdirs import user_cache_path

try:
    import fcntl
except ImportError:  # On Windows each worker may compile for itself.
    fcntl = None


@contextmanager
def one_at_a_time(name):
    folder = user_cache_path("trundle") / "locks"
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / hashlib.sha256(name.encode()).hexdigest()[:16]).open("w") as file:
        if fcntl:
            fcntl.flock(file, fcntl.LOCK_EX)
        yield


def in_turn(build_tick):
    """The worker that has waited then finds the build in the cache."""

    @cache
    def build(*arguments):
        with one_at_a_time(repr(arguments)):
            return build_tick(*arguments)

    return build
