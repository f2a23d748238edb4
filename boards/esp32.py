"""ESP32 DevKit, WROOM or WROVER. Pins are GPIO numbers, clear of the flash and PSRAM."""

from trundle.hardware.esp32 import Esp32Board


class Board(Esp32Board):
    name = "esp32"
    architecture = "xtensawin"

    motor_uart = 2
    motor_tx = 25
    motor_rx = 26
    left_encoder = (18, 19)
    right_encoder = (21, 22)
    emergency_stop = 32
    protective_stop = 33
    led = 2
    gyro_uart = 1
    gyro_tx = gyro_sda = 23
    gyro_rx = gyro_scl = 27
