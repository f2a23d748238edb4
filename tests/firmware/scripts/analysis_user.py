"""Each array query of the board's history, in SI units, on any runtime that has NumPy or ulab."""

import math

from trundle.poses.analysis import Piece, fit_drift
from trundle.poses.history import History
from trundle.poses.ring import Ring


def run(_):
    history, fixes = History(32), Ring(16, 8)
    x_m = y_m = heading_rad = 0.0
    for step in range(20):
        history.push(step * 100_000, 400_000_000 + 50_000 * step, 900 * step * step, 20_000 * step)
    for step in range(12):
        turn_rad = 0.4 if step % 3 == 0 else 0
        x_m += 0.5 * math.cos(heading_rad + turn_rad / 2)
        y_m += 0.5 * math.sin(heading_rad + turn_rad / 2)
        heading_rad += turn_rad
        slot = fixes.claim(step * 500_000, 0)
        pose = x_m, y_m, heading_rad, 1.01 * x_m, 1.01 * y_m, heading_rad + 0.002 * step
        for word, value in enumerate(pose):
            fixes.words[slot + 2 + word] = round(value * 1e6)
    piece = Piece(history, 50_000, 0, 1_850_000, 0)
    poses = [
        [(x_um - 400_000_000) / 1e6, y_um / 1e6, heading_urad / 1e6]
        for x_um, y_um, heading_urad in piece.resample(250_000, 8)
    ]
    return [piece.length_m(), piece.top_speed_m_s(), poses, fit_drift(fixes)]
