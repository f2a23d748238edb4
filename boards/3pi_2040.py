"""Pololu's 3pi+ 2040. Pins are GPIO numbers."""

from trundle.hardware.rp2 import Rp2Board


class Board(Rp2Board):
    name = kit = "3pi_2040"
    architecture = "armv6m"
    usb_ids = ((0x1FFB, 0x2043),)

    left_motor = (11, 15)
    right_motor = (10, 14)
    left_encoder = (12, 13)
    right_encoder = (8, 9)
    emergency_stop = protective_stop = None
    stop_button = 0  # Button C. The pins of buttons A and B also serve the LED and the flash.
    led = 25
    led_inverted = True
    gyro_sda = 4
    gyro_scl = 5
    battery = 26
    battery_full_mv = 36_300
