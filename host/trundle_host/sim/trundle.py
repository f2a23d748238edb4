"""A controller that speaks Trundle's own frame, as docs/drivers.md gives it."""

from binascii import crc_hqx
from struct import Struct

from trundle_host.sim.controller import Controller, with_crc

COMMAND = Struct(">2sHiiH")
REPLY = Struct(">2sIIIH")


class TrundleController(Controller):
    def _parse(self, unread: bytearray) -> int:
        if len(unread) < COMMAND.size:
            return 0
        start, timeout_ms, first_counts_s, second_counts_s, _ = COMMAND.unpack_from(unread)
        if start != b"\xa5\x01" or crc_hqx(unread[: COMMAND.size], 0):
            return 1
        self.timeout_us = 1000 * timeout_ms
        self._drive(first_counts_s, second_counts_s)
        self._heard(self._answer)
        return COMMAND.size

    def _answer(self) -> bytes:
        return with_crc(REPLY.pack(b"\x5a\x01", *self._counts(), self.status, self.battery_mv))
