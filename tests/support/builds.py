"""Lets one worker compile each build of the tick, while any other that needs it waits."""

import hashlib
from functools import cache

from filelock import FileLock
from platformdirs import user_cache_path


def one_at_a_time(name):
    digest = hashlib.sha256(name.encode()).hexdigest()[:16]
    return FileLock(user_cache_path("trundle") / "locks" / digest)


def in_turn(build_tick):
    """The worker that has waited then finds the build in the cache."""

    @cache
    def build(*arguments):
        with one_at_a_time(repr(arguments)):
            return build_tick(*arguments)

    return build
