"""The numbers in the core's inputs and outputs. They are on the wire and in logs: never reuse one.

`layouts` names them, and the words of each command and event.
"""

from trundle.compat import const

# Raise this whenever the same inputs give other outputs. A replay is exact only within a revision.
CORE_REVISION = const(3)

UNSET = const(-0x3FFF_FFFF)  # an optional word that was left out
COMMAND_WORDS = const(104)  # the most that a command has, with its code

# A tick's `sigma_100um` is in its own unit up to 6.5 m. Each unit beyond that stands for 0.25 m.
FINE_SIGMAS = const(65_000)
COARSE_SIGMA_STEP = const(2500)

# Input flags of a tick.
COUNTS_VALID = const(1)
MOTOR_HEARD = const(2)
HOST_HEARD = const(4)
EMERGENCY_PIN = const(8)
PROTECTIVE_PIN = const(16)
GYRO_HEARD = const(32)  # a new sample is in the gyro's angle
GYRO_SATURATED = const(64)  # That sample was at the limit of the gyro's range.
SLOW_PIN = const(128)  # a scanner's warning field is broken

# Commands.
BEGIN = const(1)
ROUTE = const(2)
NODE = const(3)
RESUME = const(4)
PAUSE = const(5)
CANCEL = const(6)
REPLACE = const(7)
LIMIT_SPEED = const(8)
JOG = const(9)
SET_POSE = const(10)
FIX = const(11)
CLEAR = const(12)
PROTECTIVE_STOP = const(13)
EMERGENCY_STOP = const(14)
HOLD = const(15)  # a pause that only RESUME ends
GO = const(16)  # start the route, unless a stop holds. It never ends a hold
LIMIT_ACCELERATION = const(17)  # lower limits, as for a load
RELEASE = const(18)  # end a node's hold, and nothing else
EXPECT_FIXES = const(19)  # say whether the robot relies on fixes
RESTORE_ESTIMATE = const(20)  # tell a new core how uncertain the one before it was
RESTORE_CALIBRATION = const(21)  # tell a new core the calibration that the last one learnt
DOCK = const(22)
SIGHT = const(23)  # where the dock's marker was seen
UNDOCK = const(24)
SET_FOOTPRINT = const(25)  # set a larger footprint, as for a load
AUTO_RESUME = const(26)  # go on by itself, this long after the protective input has cleared
RESTORE_LATCHES = const(27)  # tell a new core what the word of BEGIN has no room for
DUTY = const(28)  # as a jog, but with the duties of bare motors, in open loop

FULL_DUTY = const(10_000)

# The stops that hold, one bit each.
HELD_PAUSE = const(1)
HELD_PROTECTIVE = const(2)

# What keeps the robot at the node where it stands.
AT_NODE_NOTHING = const(0)
AT_NODE_WAIT = const(1)
AT_NODE_HOLD = const(2)

# How far the robot has got with a dock.
DOCK_NONE = const(0)
DOCK_ENTERING = const(1)
DOCK_DOCKED = const(2)
DOCK_LEAVING = const(3)
DOCK_LEFT = const(4)
DOCK_INSIDE = const(5)  # It had docked, and a move that was cancelled has left it in the dock.

# There is room for 24 faults. On the wire, those beyond the first 16 have a field of their own.
ALL_FAULTS = const(0xFF_FFFF)
FIRST_FAULTS = const(0xFFFF)
SHIFT_MORE_FAULTS = const(16)

# A new core takes over its latches in one word: the first faults, the stops that hold, and their
# count.
SHIFT_HELD = const(16)
SHIFT_STOPS = const(18)
STOPS_MASK = const(0xFFF)

# Modes of BEGIN.
MODE_DRIVE = const(0)
MODE_OBSERVE = const(1)  # keeps the pose of wheels that something else turns; commands none
MODE_PREVIEW = const(2)  # plans a route and skips along it; commands no wheel

# Flags of NODE.
NODE_STOP = const(1)
NODE_REVERSE = const(2)  # the edge that arrives here is driven backwards
NODE_MORE = const(4)  # another node follows at once, so wait for it before deciding a corner
NODE_HOLD = const(8)  # stand here until RELEASE
NODE_NO_SPIN = const(16)  # no turn on the spot here
NODE_EDGE_NO_SPIN = const(32)  # nor anywhere on the edge that arrives here, its ends included
NODE_OFF_GRAPH = const(64)  # the way to here is no edge of the graph, and the host has allowed it

# Fallbacks.
FALLBACK_AUTO = const(0)
FALLBACK_STOP = const(1)
FALLBACK_CHORD = const(2)

# Events.
EVENT_REFUSED = const(1)
EVENT_CORNER = const(2)
EVENT_SEGMENT = const(3)
EVENT_PASSED = const(4)
EVENT_ARRIVED = const(5)
EVENT_FAULT = const(6)
EVENT_FIX = const(7)
EVENT_DRIFT = const(8)
EVENT_CALIBRATION = const(9)
EVENT_SIGHTING = const(10)
EVENT_DOCK = const(11)

# Why a command was refused.
ACCEPTED = const(0)
REFUSED_MALFORMED = const(1)
REFUSED_OUT_OF_RANGE = const(2)
REFUSED_MOVING = const(3)
REFUSED_FAULTED = const(4)
REFUSED_NO_ROUTE = const(5)
REFUSED_QUEUE_FULL = const(6)
REFUSED_OUT_OF_ORDER = const(7)
REFUSED_TOO_NARROW = const(8)
REFUSED_TOO_LATE = const(9)
REFUSED_STOP_HELD = const(10)
REFUSED_WRONG_MODE = const(11)
REFUSED_ROUTE_HELD = const(12)
REFUSED_OVERTAKEN = const(13)  # by a stop that came after it was asked for
REFUSED_NO_POSE = const(14)
REFUSED_NO_DOCK = const(15)  # the robot does not know on which side the dock is
REFUSED_UNTUNED = const(16)
REFUSED_DOCKED = const(17)

# What became of a fix.
FIX_ACCEPTED = const(0)
FIX_OUTLIER = const(1)
FIX_TOO_OLD = const(2)
FIX_TOO_NEW = const(3)
FIX_GAP = const(4)
FIX_EMPTY = const(5)

# What became of a sighting. From 2 to 5 it is as for a fix.
SIGHTING_ACCEPTED = const(0)
SIGHTING_OUTLIER = const(1)
SIGHTING_REPEATED = const(6)

# Corner kinds.
CORNER_STRAIGHT = const(0)
CORNER_ARC = const(1)
CORNER_CHORD = const(2)
CORNER_STOP = const(3)

# Corner reasons.
REASON_FITS = const(0)
REASON_LATE = const(1)
REASON_SHORT_LEG = const(2)
REASON_OVERLAP = const(3)
REASON_CLEARANCE = const(4)
REASON_REVERSAL = const(5)
REASON_ASKED = const(6)
REASON_SLOWER = const(7)

# Why a chord that was tried became a stop.
NO_CHORD_KINK = const(1)
NO_CHORD_BLEND = const(2)
NO_CHORD_CLEARANCE = const(3)

# Segment kinds.
SEGMENT_LINE = const(0)
SEGMENT_ARC = const(1)
SEGMENT_SPIN = const(2)

# States.
STATE_IDLE = const(0)
STATE_DRIVING = const(1)
STATE_TURNING = const(2)
STATE_ARRIVED = const(3)
STATE_PAUSED = const(4)
STATE_PROTECTIVE_STOP = const(5)
STATE_JOGGING = const(6)
STATE_FAULT = const(7)
STATE_CANCELLING = const(8)
STATE_DOCKING = const(9)
STATE_UNDOCKING = const(10)

# How hard a tick may brake.
BRAKE_NORMAL = const(0)
BRAKE_HARD = const(1)  # a protective stop
BRAKE_CUT = const(2)  # an emergency stop

# Warnings, one bit each. They last as long as their cause, and stop nothing.
WARNING_GYRO_SILENT = const(1)
WARNING_GYRO_SATURATED = const(2)
WARNING_GYRO_REVERSED = const(4)
WARNING_WHEEL_SLIP = const(8)
WARNING_MOTOR_LAG = const(16)

# Faults, one bit each.
FAULT_HOST_SILENT = const(1)
FAULT_EMERGENCY_STOP = const(2)
FAULT_MOTOR_SILENT = const(4)
FAULT_ENCODER_FROZEN = const(8)
FAULT_ENCODER_REVERSED = const(16)
FAULT_ENCODER_JUMP = const(32)
FAULT_UNCOMMANDED_MOTION = const(64)
FAULT_PATH_ERROR = const(128)
FAULT_CLEARANCE = const(256)
FAULT_POSITION_LOST = const(512)
FAULT_FIX_OUTLIERS = const(1024)
FAULT_OVERRUN = const(2048)
FAULT_GOAL_MISSED = const(4096)
FAULT_SLIP = const(8192)
FAULT_NO_PROGRESS = const(16384)
FAULT_ROUTE_BLOCKED = const(32768)
FAULT_MARKER_NOT_SEEN = const(65536)
FAULT_MARKER_LOST = const(131072)
FAULT_MARKER_JUMPED = const(262144)
