"""Trundle's start-up. To drive with no host, replace the last line: see docs/client.md."""

import micropython
from trundle_board import Board

from trundle.loop import Loop

# Without this, an exception raised while the heap is locked loses its traceback.
micropython.alloc_emergency_exception_buf(256)

Loop(Board()).run()
