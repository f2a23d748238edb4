"""Raspberry Pi Pico W, with its radio off. Pins are GPIO numbers."""

from trundle.hardware.rp2 import Rp2Board


class Board(Rp2Board):
    name = "pico_w"
    architecture = "armv6m"

    motor_uart = 0
    motor_tx = 0
    motor_rx = 1
    left_motor = (10, 11)
    right_motor = (12, 13)
    left_encoder = (2, 3)
    right_encoder = (4, 5)
    emergency_stop = 6
    protective_stop = 7
    led = 15  # The built-in LED is on the radio chip, which is too slow for a tick.
    gyro_uart = 1
    gyro_tx = gyro_sda = 8
    gyro_rx = gyro_scl = 9
