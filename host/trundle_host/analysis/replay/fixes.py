"""The fixes that are given along with an encoder log."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from trundle import codes
from trundle_host.common import feedback
from trundle_host.errors import TrundleError
from trundle_host.files.readers.encoders import EncoderRun
from trundle_host.files.readers.tum import read_tum
from trundle_host.model.reckoning import Counts, Floats, Poses, heading_of

_SIGMAS_M = 1e-4, 10  # as for `fixes.sigma_m` and `fixes.sigma_deg`
_SIGMAS_RAD = 2e-5, 3.14


class GivenFixes(NamedTuple):
    """Fixes in order of time, on the counts' clock. A heading may be NaN.

    A σ that is NaN or 0 is not stated.
    """

    t_s: Floats
    poses: Poses
    sigma_m: Floats | None = None
    sigma_rad: Floats | None = None

    def sigma_words(self, index: int) -> list[int]:
        """A recorded σ beyond the core's range is taken as the nearest within it."""
        return [
            round(float(np.clip(sigmas[index], *span)) * 1e6)
            if sigmas is not None and sigmas[index] > 0
            else codes.UNSET
            for sigmas, span in ((self.sigma_m, _SIGMAS_M), (self.sigma_rad, _SIGMAS_RAD))
        ]


def read_fixes(path: Path) -> GivenFixes:
    """A TUM trajectory, as seen from above, or rows of t, x and y."""
    track = read_tum(path, or_positions=True)
    for note in track.notes:
        feedback.warn(note)
    headings_rad = heading_of(track.quaternion_xyzw)
    return GivenFixes(track.t_s, np.column_stack((track.position_m[:, :2], headings_rad)))


def within(fixes: GivenFixes, run: EncoderRun, source: Path) -> tuple[Counts, GivenFixes]:
    """Keep the fixes that lie within the run's time. Also returns their µs since its start."""
    t_us = np.rint((fixes.t_s - run.start_s) * 1e6)
    inside = (t_us >= 0) & (t_us <= run.t_us[-1])
    if len(inside) and not inside.any():
        raise TrundleError(
            f"{source}: its stamps, {fixes.t_s[0]:.3f} to {fixes.t_s[-1]:.3f} s, miss the counts', "
            f"{run.start_s:.3f} to {run.start_s + run.t_us[-1] / 1e6:.3f} s; both need one clock"
        )
    if outside := int((~inside).sum()):
        feedback.warn(f"{source}: {outside} fixes lie outside the run's time, and are unused")
    sigmas = (None if each is None else each[inside] for each in (fixes.sigma_m, fixes.sigma_rad))
    kept = GivenFixes(fixes.t_s[inside], fixes.poses[inside], *sigmas)
    return t_us[inside].astype(np.int64), kept
