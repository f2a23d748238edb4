"""Translates a subset of Python to LLVM IR. It knows nothing of robots or of processors.

The IR calls the functions of ../runtime for all that differs between a board and this computer.
"""

from trundle_host.board.compiler.translator.kinds import OutsideSubset
from trundle_host.board.compiler.translator.passes import Translation, translate
from trundle_host.board.compiler.translator.program import Source

__all__ = ["OutsideSubset", "Source", "Translation", "translate"]
