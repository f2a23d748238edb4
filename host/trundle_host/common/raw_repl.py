"""MicroPython's raw REPL over any byte pipe.

It does not use mpremote, which would take a byte of the telemetry for the end of the output.
"""

from collections.abc import Callable
from dataclasses import dataclass

_PROMPT = b"raw REPL; CTRL-B to exit\r\n>"
_STOPPING_S = 0.2
_PROMPT_S = 5


@dataclass(frozen=True)
class RawRepl:
    exchange: Callable[[bytes], bytes]  # sends, lets a moment pass, and returns what has come
    now: Callable[[], float]  # in the board's seconds

    def execute(self, script: str, timeout_s: float) -> tuple[str, str]:
        """Stop what is running, and run `script` on a fresh heap.

        Returns what it printed after the last of any telemetry, and its traceback if it failed.
        Raises TimeoutError with the seconds that it waited.
        """
        stopped_s = self.now() + _STOPPING_S
        self.exchange(b"\r\x03")
        while self.now() < stopped_s:
            self.exchange(b"")
        self._until(b"\r\x01", _PROMPT, _PROMPT_S)
        self._until(b"\x04", _PROMPT, _PROMPT_S)
        reply = self._until(script.encode() + b"\x04", b"\x04>", timeout_s)
        text = reply.removeprefix(b"OK").decode(errors="replace").replace("\r\n", "\n")
        output, error = text.split("\x04")[-3:-1]
        return output, error

    def leave(self) -> None:
        """Start the board's main.py again."""
        self.exchange(b"\x02\x04")

    def _until(self, data: bytes, ending: bytes, timeout_s: float) -> bytes:
        deadline_s = self.now() + timeout_s
        reply = bytearray(self.exchange(data))
        # Telemetry may hold any ending, but goes on at once.
        while (more := self.exchange(b"")) or not reply.endswith(ending):
            reply += more
            if self.now() > deadline_s and not reply.endswith(ending):
                raise TimeoutError(timeout_s)
        return bytes(reply)
