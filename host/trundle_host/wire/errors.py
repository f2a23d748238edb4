"""Why a board refuses a request, in words."""

from trundle import codes
from trundle.link import wire
from trundle_host.errors import TrundleError

REFUSED_COMMANDED = 128  # by the host: another program is in command

_REFUSALS = {
    codes.REFUSED_MALFORMED: "the board does not understand it; is its firmware this version?",
    codes.REFUSED_OUT_OF_RANGE: "a value is out of range",
    codes.REFUSED_MOVING: "the robot is moving",
    codes.REFUSED_FAULTED: "a fault is latched",
    codes.REFUSED_NO_ROUTE: "the robot holds no route",
    codes.REFUSED_QUEUE_FULL: "the queue of nodes is full",
    codes.REFUSED_OUT_OF_ORDER: "it is out of order",
    codes.REFUSED_TOO_NARROW: "the clearance is less than the footprint and the margin",
    codes.REFUSED_TOO_LATE: "the robot can no longer brake in time",
    codes.REFUSED_STOP_HELD: "a stop input is still active",
    codes.REFUSED_WRONG_MODE: "the board is only observing",
    codes.REFUSED_ROUTE_HELD: "the robot holds a route, or is docking; cancel that first",
    codes.REFUSED_OVERTAKEN: "a stop came after it was asked for",
    codes.REFUSED_NO_POSE: (
        "the board has had no pose since it was reset; give it one with `set_pose` or `start`"
    ),
    codes.REFUSED_NO_DOCK: (
        "the robot has not docked since it last drove or was reset, so it does not know which way "
        "leads out; say so with `reverse=True` or `reverse=False`"
    ),
    codes.REFUSED_DOCKED: "the robot is docked; call `undock`, or jog it out, first",
    codes.REFUSED_UNTUNED: "the motors have not been measured; run `trundle tune`",
    wire.REFUSED_OTHER_DRIVER: (
        'only one of these settings and the flashed ones has motor.driver = "pwm"; give the '
        "robot's own settings, or run `trundle flash`"
    ),
    wire.REFUSED_NOT_CONFIGURED: "the board has no usable configuration; run `trundle flash`",
    wire.REFUSED_NO_MEMORY: "the board has too little memory for these history and queue sizes",
    wire.REFUSED_PROGRAM_RUNNING: "a program on the board is in command",
    wire.REFUSED_SLOW_BAUD: (
        "the flashed motor.baud is too slow for this loop.rate_hz; change both with `trundle flash`"
    ),
    wire.REFUSED_SHORT_TIMEOUT: "safety.motor_timeout_s is too short for the flashed motor.driver",
    wire.REFUSED_REPLAYING: "the board is replaying a log",
}


class Refused(TrundleError):
    """The board said no, and carries on as before. `code` is one of the REFUSED codes."""

    def __init__(self, what: str, code: int, why: str | None = None) -> None:
        self.code = code
        super().__init__(f"{what} was refused: {why or _REFUSALS.get(code, f'reason {code}')}")
