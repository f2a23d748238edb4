"""`lookup_many` beside single lookups, on any runtime that has NumPy or ulab."""

import math

from trundle.poses.frames import Frames
from trundle.poses.track import Track

START_S = 1_700_000_000


def time_at(ms):
    return START_S + ms // 1000, ms % 1000 * 1_000_000


def built(steps):
    """Two branches, with key frames, a gap in each store, a fixed frame and a `Track`."""
    frames, track = Frames(8, gap_s=0.25, trail_bytes=1024), Track("tag", 4, 100_000_000)
    for step in range(steps):
        if step not in (3, 4, 5, steps - 4, steps - 5, steps - 6):
            angles = 0.2 * math.sin(step), 0.1 * step, 0.7 * step
            frames.push("robot", "odom", time_at(100 * step), (step / 9, 1, 0), euler_rad=angles)
        frames.push(
            "lift", "robot", time_at(100 * step + 30), (0, step / 50), heading_rad=step / 99
        )
    frames.set_fixed("camera", "lift", (0.1, 0, 0.2), euler_rad=(0, 0.3, 0))
    track.push(50_000, 0, 0, 0, 0, 0, 0, 1)
    track.push(100_000 * steps, 1_000_000, 0, 0, 1, 0, 0, 1)
    frames.hang("tag", "odom", track, START_S)
    return frames


def compare(frames, frame, in_frame, times_s):
    """How many were found, how many only one way found, and the largest difference."""
    many = frames.lookup_many(frame, in_frame, times_s)
    found = differing = worst = 0
    for index, t_s in enumerate(times_s):
        single = frames.lookup(frame, in_frame, t_s)
        row = list(many.position_m[index]) + list(many.quaternion_xyzw[index])
        if bool(single) != bool(many.found[index]):
            differing += 1
        elif single:
            found += 1
            errors = [abs(row[part] - single.pose[part]) for part in range(7)]
            worst = max(worst, max(errors)) if math.isfinite(sum(errors)) else 1e9
        else:
            differing += not all(math.isnan(part) for part in row)
    return [found, differing, float(worst)]


def run(steps):
    frames, times_s = built(steps), [time_at(ms) for ms in range(-50, 100 * steps + 100, 50)]
    pairs = ("camera", "tag"), ("robot", "odom"), ("camera", "lift"), ("camera", "nowhere")
    found = [compare(frames, frame, in_frame, times_s) for frame, in_frame in pairs]
    return [found, len(frames.lookup_many("camera", "odom", []))]
