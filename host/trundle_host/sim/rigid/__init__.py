"""Robots with mass, tyres, casters and motors, in the MuJoCo physics engine (an optional extra)."""

from importlib.util import find_spec

from trundle_host.errors import TrundleError
from trundle_host.model.route import ORIGIN, Pose
from trundle_host.settings import Settings
from trundle_host.sim import Controller, SimulatedRobot, controller_for
from trundle_host.sim.rigid.designs import DESIGNS, Design

__all__ = ["DESIGNS", "Design", "make_plant", "make_robot"]


def make_robot(
    design: Design, settings: Settings, start: Pose = ORIGIN, *, loaded: bool = False
) -> SimulatedRobot:
    """The body alone, with no motor controller. The arguments are those of `make_plant`."""
    if find_spec("mujoco") is None:
        raise TrundleError("the rigid-body robots need MuJoCo: pip install mujoco")
    from trundle_host.sim.rigid.robot import RigidRobot

    return RigidRobot(design, settings, start, loaded)


def make_plant(
    design: Design, settings: Settings, start: Pose = ORIGIN, *, loaded: bool = False
) -> Controller:
    """A plant for `connect("cpython", settings, plant=...)`.

    design    one of `DESIGNS`, or your own
    settings  from `design.settings()`. `sim` gives the true sizes, the dead band and the wall
    start     where it is
    loaded    whether it carries the design's load
    """
    return controller_for(make_robot(design, settings, start, loaded=loaded), settings)
