"""The firmware's registers against pico-sdk's headers. TRUNDLE_PICO_SDK names a checkout of it."""

import os
import re
from pathlib import Path

import pytest

from trundle.hardware import chips, register_io, register_ports

# The firmware's name for each, and the headers'.
OF_THE_CHIP = {
    **{name: f"{name}_BASE" for name in ("RESETS", "UART0", "UART1", "I2C0", "I2C1", "PWM")},
    "WATCHDOG": "WATCHDOG_BASE",
    "GPIO_OUT_SET": "SIO_GPIO_OUT_SET_OFFSET",
    "GPIO_OUT_CLR": "SIO_GPIO_OUT_CLR_OFFSET",
}
OF_THE_PORTS = {
    "TIMERAWL": "TIMER_TIMERAWL_OFFSET",
    **{name: f"UART_{name}_OFFSET" for name in ("UARTDR", "UARTFR", "UARTIMSC")},
    "_RX_EMPTY": "UART_UARTFR_RXFE_BITS",
    "_TX_FULL": "UART_UARTFR_TXFF_BITS",
    **{name: f"I2C_{name}_OFFSET" for name in dir(register_ports) if name.startswith("IC_")},
    "_READ": "I2C_IC_DATA_CMD_CMD_BITS",
    "_STOP": "I2C_IC_DATA_CMD_STOP_BITS",
    "_RESTART": "I2C_IC_DATA_CMD_RESTART_BITS",
    "_ABORTED": "I2C_IC_RAW_INTR_STAT_TX_ABRT_BITS",
    "_STOPPED": "I2C_IC_RAW_INTR_STAT_STOP_DET_BITS",
    "FSTAT": "PIO_FSTAT_OFFSET",
    "RXF0": "PIO_RXF0_OFFSET",
    "CH0_CC": "PWM_CH0_CC_OFFSET",
    "CH0_TOP": "PWM_CH0_TOP_OFFSET",
    "SLICE_BYTES": "PWM_CH1_CSR_OFFSET",
}
OF_THE_BOARD = {
    "GPIO_IN": "SIO_GPIO_IN_OFFSET",
    "WATCHDOG_LOAD": "WATCHDOG_LOAD_OFFSET",
    "WATCHDOG_ENABLE": "WATCHDOG_CTRL_ENABLE_BITS",
    "_LARGEST_LOAD": "WATCHDOG_LOAD_BITS",
}


def defined(chip):
    if "TRUNDLE_PICO_SDK" not in os.environ:
        pytest.skip("set TRUNDLE_PICO_SDK to a checkout of raspberrypi/pico-sdk")
    folder = Path(
        os.environ["TRUNDLE_PICO_SDK"], "src", chip, "hardware_regs/include/hardware/regs"
    )
    text = "".join(path.read_text("utf-8") for path in folder.glob("*.h"))
    found = re.findall(r"#define (\w+) +(?:_u\()?(0x[0-9a-f]+|\d+)\)?\n", text)
    return {name: int(value, 0) for name, value in found}


@pytest.mark.parametrize("table", [chips.Rp2040, chips.Rp2350])
def test_the_table_and_the_offsets_are_the_sdks(table):
    sdk = defined(table.__name__.lower())
    is_2350 = table is chips.Rp2350
    for owner, names in (
        (table, OF_THE_CHIP),
        (register_ports, OF_THE_PORTS),
        (register_io, OF_THE_BOARD),
    ):
        ours = {name: getattr(owner, name) for name in names}
        assert ours == {name: sdk[theirs] for name, theirs in names.items()}
    timer, processor = ("TIMER0", "M33") if is_2350 else ("TIMER", "M0PLUS")
    assert (sdk[f"{timer}_BASE"], sdk[f"{timer}_IRQ_3"]) == (table.TIMER, 3)
    assert (sdk["SIO_BASE"], sdk["PIO0_BASE"]) == (chips.SIO % 2**32, chips.PIO0)
    assert sdk["PPB_BASE"] + sdk[f"{processor}_NVIC_IPR0_OFFSET"] == chips.NVIC_IPR0 % 2**32
    assert 1 << sdk["PIO_FSTAT_RXEMPTY_LSB"] == register_ports._RXEMPTY0
    blocks = ("UART0", "UART1", "I2C0", "I2C1")
    assert sum(sdk[f"RESETS_RESET_{name}_BITS"] for name in blocks) == table.RESET_UARTS_AND_I2CS
    if is_2350:  # Only it has pins from 32 on.
        for name in ("IN", "OUT_SET", "OUT_CLR"):
            assert sdk[f"SIO_GPIO_HI_{name}_OFFSET"] == sdk[f"SIO_GPIO_{name}_OFFSET"] + 4
