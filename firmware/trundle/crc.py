"""CRC-16/XMODEM (polynomial 0x1021, start 0), which guards both links and the board's files."""

from trundle.compat import ON_MICROPYTHON, micropython, ptr8


@micropython.viper
def crc16(buffer: object, start: int, end: int, crc: int) -> int:
    """Carry `crc` on over buffer[start:end]. Bytes followed by their own CRC give 0."""
    data = ptr8(buffer)
    while start < end:
        top = (crc >> 8) ^ data[start]
        top ^= top >> 4
        crc = ((crc << 8) ^ (top << 12) ^ (top << 5) ^ top) & 0xFFFF  # x^12 + x^5 + 1
        start += 1
    return crc


board_crc16 = crc16  # this is the one that is compiled

if not ON_MICROPYTHON:
    from binascii import crc_hqx

    def crc16(buffer: object, start: int, end: int, crc: int) -> int:
        return crc_hqx(ptr8(buffer)[start:end], crc)
