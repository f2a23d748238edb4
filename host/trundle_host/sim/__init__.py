"""The simulated robot, behind a motor controller that sees only the bytes of the motor link."""

from typing import cast

from trundle_host.errors import TrundleError
from trundle_host.model.route import Pose
from trundle_host.settings import Settings
from trundle_host.sim.bridge import BridgeController, BridgedPlant
from trundle_host.sim.controller import Controller
from trundle_host.sim.dc_motors import DcRobot
from trundle_host.sim.hoverboard import HoverboardController
from trundle_host.sim.plant import DutyPlant, FramePlant, Plant
from trundle_host.sim.roboclaw import RoboClawController
from trundle_host.sim.robot import SimulatedRobot
from trundle_host.sim.trundle import TrundleController
from trundle_host.sim.wheel import Wheel
from trundle_host.sim.zlac8015d import Zlac8015dController

__all__ = ["Controller", "Plant", "SimulatedRobot", "Wheel", "controller_for", "make_controller"]

_CONTROLLERS: dict[str, type[Controller]] = {
    "trundle": TrundleController,
    "roboclaw": RoboClawController,
    "zlac8015d": Zlac8015dController,
    "hoverboard": HoverboardController,
    "pwm": BridgeController,
}


def make_robot(settings: Settings, start: Pose) -> SimulatedRobot:
    """A robot that takes what the core sends with these settings, which is duties or speeds."""
    return (DcRobot if settings.motor.driver == "pwm" else SimulatedRobot)(settings, start)


def taking_frames(plant: Plant, settings: Settings) -> FramePlant:
    """Wrap a user's plant, if need be, so that it takes the frames of a simulated motor port."""
    name = settings.motor.driver
    if name == "pwm" and hasattr(plant, "drive"):
        return BridgedPlant(cast(DutyPlant, plant))
    lacks_duties = name == "pwm" and not isinstance(plant, BridgeController)
    if lacks_duties or not hasattr(plant, "exchange"):
        method = "drive" if name == "pwm" else "exchange"
        raise TrundleError(f"a plant for motor.driver = {name} needs the method `{method}`")
    return cast(FramePlant, plant)


def make_controller(settings: Settings, start: Pose) -> Controller:
    """The controller that `motor.driver` names, with its `robot` standing at `start`."""
    return controller_for(make_robot(settings, start), settings)


def controller_for(robot: SimulatedRobot, settings: Settings) -> Controller:
    """The controller that `motor.driver` names, wired to this robot. It is a `Plant`."""
    name = settings.motor.driver
    if name not in _CONTROLLERS:
        raise TrundleError(f"motor.driver: no {name} is simulated; add --set motor.driver=trundle")
    if (name == "pwm") != isinstance(robot, DcRobot):
        raise TrundleError(f"motor.driver: this simulated robot cannot be driven by {name}")
    return _CONTROLLERS[name](robot, settings)
