"""The beta XRP kit, which carries a Pico W. Pins are GPIO numbers."""

from trundle.hardware.rp2 import Rp2Board


class Board(Rp2Board):
    name = kit = "xrp_beta"
    architecture = "armv6m"

    left_motor = (6, 7)
    right_motor = (14, 15)
    left_encoder = (4, 5)
    right_encoder = (12, 13)
    emergency_stop = protective_stop = None
    stop_button = 22  # USER
    led = None  # The built-in LED is on the radio chip, which is too slow for a tick.
    gyro_sda = 18
    gyro_scl = 19
    battery = 28
    battery_full_mv = 14_000
