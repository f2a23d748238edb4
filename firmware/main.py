"""Trundle's start-up. To drive with no host, replace the last line: see docs/client.md."""

from trundle_board import Board  # type: ignore[import-not-found]

from trundle.loop import Loop

Loop(Board()).run()
