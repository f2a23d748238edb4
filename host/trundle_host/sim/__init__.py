"""The simulated robot, behind a motor controller that sees only the bytes of the motor link."""

from trundle_host.errors import TrundleError
from trundle_host.model.route import Pose
from trundle_host.settings import Settings
from trundle_host.sim.controller import Controller
from trundle_host.sim.hoverboard import HoverboardController
from trundle_host.sim.plant import Plant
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
}


def make_controller(settings: Settings, start: Pose) -> Controller:
    """The controller that `motor.driver` names, with its `robot` standing at `start`."""
    return controller_for(SimulatedRobot(settings, start), settings)


def controller_for(robot: SimulatedRobot, settings: Settings) -> Controller:
    """The controller that `motor.driver` names, wired to this robot. It is a `Plant`."""
    name = settings.motor.driver
    if name not in _CONTROLLERS:
        raise TrundleError(f"motor.driver: no {name} is simulated; add --set motor.driver=trundle")
    return _CONTROLLERS[name](robot, settings)
