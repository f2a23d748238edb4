"""Trundle's start-up. To drive with no host, see docs/program.md."""

import gc

# Collect as the imports go, or their garbage splits the heap into pieces too small for the rings.
gc.threshold(16384)  # type: ignore[attr-defined]

from trundle_board import Board  # type: ignore[import-not-found]  # noqa: E402

from trundle.loop import Loop  # noqa: E402

gc.threshold(-1)  # type: ignore[attr-defined]

loop = Loop(Board())
if __name__ == "__main__":  # `trundle flash` tries all but this, to measure the heap
    loop.run()
