"""The XRP kit, with SparkFun's RP2350 controller and its Arm image. Pins are GPIO numbers."""

from trundle.hardware.rp2 import Rp2Board


class Board(Rp2Board):
    name = kit = "xrp"
    architecture = "armv7emsp"
    usb_ids = ((0x1B4F, 0x0046),)

    left_motor = (35, 34)
    right_motor = (33, 32)
    left_encoder = (30, 31)
    right_encoder = (24, 25)
    emergency_stop = protective_stop = None
    stop_button = 36  # USER
    led = None  # The built-in LED is on the radio chip, which is too slow for a tick.
    gyro_sda = 38
    gyro_scl = 39
    battery = 46
    battery_full_mv = 14_000
