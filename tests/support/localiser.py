"""A localiser as a process: odometry in, and five fixes a second out, each 200 ms late.

It knows that the robot started at (5, 5) and that its wheels roll 2% further than it thinks.
"""

import sys
from collections import deque

seen = deque(maxlen=20)
for number, line in enumerate(sys.stdin):
    seen.append([float(word) for word in line.split()])
    if number % 20 == 19:
        t_s, x_m, y_m, *rest = seen[0]
        print(t_s, 5 + 1.02 * x_m, 5 + 1.02 * y_m, *rest, flush=True)
    if number == 30:
        print("lost my way", flush=True)
