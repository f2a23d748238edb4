"""One chip on an I2C bus. It stays bytecode, because compiled code cannot catch an error."""

from trundle.compat import TYPE_CHECKING

if TYPE_CHECKING:
    from typing import Protocol

    class I2c(Protocol):
        def readfrom_mem_into(self, __chip: int, __register: int, __buffer: bytearray) -> None: ...
        def writeto(self, __chip: int, __buffer: bytearray) -> object: ...


class I2cChip:
    """Each transfer returns whether the chip answered."""

    def __init__(self, i2c: "I2c", address: int) -> None:
        self._i2c = i2c
        self._address = address

    def read(self, register: int, buffer: bytearray) -> bool:
        try:
            self._i2c.readfrom_mem_into(self._address, register, buffer)
        except OSError:
            return False
        return True

    def write(self, register_and_values: bytearray) -> bool:
        """The register and its values share one buffer, because on rp2 `writeto_mem` allocates."""
        try:
            self._i2c.writeto(self._address, register_and_values)
        except OSError:
            return False
        return True
