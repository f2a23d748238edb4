"""A controller that speaks Trundle's own frame, as docs/drivers.md gives it."""

from binascii import crc_hqx
from struct import Struct

from trundle_host.sim.controller import Controller, with_crc

_COMMAND = Struct(">2sHiiH")
_REPLY = Struct(">2sIIIH")


class TrundleController(Controller):
    def _parse(self, unread: bytearray) -> int:
        if len(unread) < _COMMAND.size:
            return 0
        start, timeout_ms, first_counts_s, second_counts_s, _ = _COMMAND.unpack_from(unread)
        if start != b"\xa5\x01" or crc_hqx(unread[: _COMMAND.size], 0):
            return 1
        self.timeout_us = 1000 * timeout_ms
        self._drive(first_counts_s, second_counts_s)
        self._heard(self._answer)
        return _COMMAND.size

    def _answer(self) -> bytes:
        return with_crc(_REPLY.pack(b"\x5a\x01", *self._counts(), self.status, self.battery_mv))
