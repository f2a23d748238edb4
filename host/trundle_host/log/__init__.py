"""Recorded runs, as MCAP files. docs/logs.md describes the format."""

from trundle_host.log.model import FORMAT, TICK, Chunk, Meta, Status
from trundle_host.log.reader import Log, is_log, open_log
from trundle_host.log.writer import LogWriter
from trundle_host.model.entries import Entry

__all__ = [
    "FORMAT",
    "TICK",
    "Chunk",
    "Entry",
    "Log",
    "LogWriter",
    "Meta",
    "Status",
    "is_log",
    "open_log",
]
