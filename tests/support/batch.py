"""Many seeded runs of a simulator, with a tally of what they met."""

import gc
import sys
import time
from collections import Counter

from trundle_host.common import feedback

_REPORT_EVERY_S = 60


class _Deaf(feedback.Listener):
    def warn(self, text):
        """A run is full of warnings, and none of them is judged."""


def unwarned():
    return feedback.listening(_Deaf())


class Batch:
    """`play(seed)` raises, or returns what to add to the tally and the peaks that it reached."""

    def __init__(self, play):
        self._play = play
        self.tally = Counter()
        self.peaks = Counter()
        self.failures = {}

    def run(self, seeds):
        """Runs them all before it fails, so that one long batch shows every kind of failure."""
        started_s, reported_s = time.process_time(), time.monotonic()
        for count, seed in enumerate(seeds, 1):
            self._try(seed)
            if count == len(seeds) or time.monotonic() - reported_s > _REPORT_EVERY_S:
                reported_s, each_s = time.monotonic(), (time.process_time() - started_s) / count
                failed = list(self.failures)
                print(f"{count} of {len(seeds)}, {each_s:.3f} s each; failed: {failed}", flush=True)
        print(dict(sorted(self.tally.items())), dict(self.peaks))
        if self.failures:
            errors = list(self.failures.values())[:5]
            raise BaseExceptionGroup(f"seeds {list(self.failures)} failed", errors)
        return self

    def _try(self, seed):
        try:
            tally, peaks = self._play(seed)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # A shift's `Breach` is no `Exception`.
            self.failures[seed] = error
            print(f"seed {seed}: {error!r:.200}", flush=True)
            return
        self.tally += tally
        self.peaks |= peaks


def main(play):
    """The arguments are the first seed and the number of seeds."""
    first, count = map(int, sys.argv[1:])
    gc.freeze()
    gc.set_threshold(50_000)
    Batch(play).run(range(first, first + count))
