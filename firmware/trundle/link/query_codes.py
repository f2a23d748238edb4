"""The codes of the requests that read the history or feed tracks, and of their replies.

A request is its code and the words named beside it. Every reply begins with a status, which is a
lookup's or one of those below, and the board's time as a stamp and a lap. A store is ODOMETRY or a
track's number. Each answer takes a bounded time; docs/protocol.md gives the replies.
"""

from trundle.compat import const

SUMMARY = const(0)
FRAMES = const(1)  # stamp, lap: the trail's key frames after that time
AT = const(2)  # store, stamp, lap
GET = const(3)  # store, index
MOTION = const(4)  # store, stamp, lap, stamp, lap
PAGE = const(5)  # store, stamp, lap: the records after that time
DESCRIBE = const(6)  # store
PUSH = const(7)  # track, stamp, lap, x, y, z, qx, qy, qz, qw
FORGET = const(8)  # track, stamp, lap: that time and all before it
# The rest need the heap, and so a robot at rest.
OPEN = const(9)  # capacity, gap_us, NAME_WORDS of name
MEASURE = const(10)  # stamp, lap, stamp, lap
RESAMPLE = const(11)  # stamp, lap, step_us, count
FIT_DRIFT = const(12)
SET_RELATIVE = const(13)  # track, 1 if its poses are in a frame that moves

ODOMETRY = const(-1)
NAME_WORDS = const(8)  # three bytes of UTF-8 in each, lowest first
HEAD = const(3)  # words of a reply before its body
MOST_WORDS = const(48)
MOST_TRACK_POSES = const(4096)

OK = const(0)
MALFORMED = const(6)
MOVING = const(7)
NO_ULAB = const(8)
NO_ROOM = const(9)
NO_TRACK = const(10)
REFUSED = const(11)
