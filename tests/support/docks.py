"""Seeded dockings: a marker 0.3 m beyond the docked robot, which rests at the origin."""

import math
from random import Random
from typing import NamedTuple

from trundle_host.client import Faulted, Pose, connect
from trundle_host.settings import load_settings

MARKER = Pose(0.3, 0, 0)
SEEN = ("sim.marker_x_m=0.3",)
NOISY = (*SEEN, "sim.marker_sigma_share=0.01", "sim.marker_sigma_deg=2")
WANDERING = (*NOISY, "sim.marker_correlation_s=1")


class Docking(NamedTuple):
    along_mm: float
    aside_mm: float
    heading_deg: float
    time_s: float
    faults: tuple

    @property
    def is_precise(self):
        within = math.hypot(self.along_mm, self.aside_mm) <= 5 and abs(self.heading_deg) <= 0.6
        return within and not self.faults


def start_of(seed):
    """1.5 m from the marker, up to 0.3 m aside and 20° askew."""
    chance = Random(f"start {seed}")
    return Pose(-1.2, chance.uniform(-0.3, 0.3), math.radians(chance.uniform(-20, 20)))


def wrong_wheels(seed, settings):
    """Each diameter and the track are 1% too large or too small."""
    chance = Random(f"wheels {seed}")
    return [
        f"sim.{key}={getattr(settings.robot, key) * chance.choice((0.99, 1.01))}"
        for key in ("diameter_left_m", "diameter_right_m", "track_m")
    ]


def dock_once(seed, *given, design=None, loaded=False, on="cpython", start=None):
    def settings_with(*more):
        return design.settings(*given, *more) if design else load_settings(None, [*given, *more])

    settings = settings_with(f"sim.seed={seed}", *wrong_wheels(seed, settings_with()))
    start, plant, faults = start or start_of(seed), None, ()
    if design:
        from trundle_host.sim.rigid import make_plant

        plant = make_plant(design, settings, start, loaded=loaded)
    with connect(on, settings, start=start, plant=plant) as robot:
        began_s = robot.now()
        robot.dock(MARKER)
        try:
            robot.wait(60)
        except Faulted as error:
            faults = error.faults
        time_s = robot.now() - began_s
        robot.sleep(0.3)
        x_m, y_m, heading_rad = robot.runtime.controller.pose
    return Docking(x_m * 1e3, y_m * 1e3, math.degrees(heading_rad), time_s, faults)
