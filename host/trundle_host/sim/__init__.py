"""The simulated robot, behind a motor controller that sees only the bytes of the motor link."""

from trundle_host.errors import TrundleError
from trundle_host.model.route import Pose
from trundle_host.settings import Settings
from trundle_host.sim.controller import Controller
from trundle_host.sim.roboclaw import RoboClawController
from trundle_host.sim.robot import Robot, Wheel
from trundle_host.sim.trundle import TrundleController

__all__ = ["Controller", "Robot", "Wheel", "make_controller"]

_CONTROLLERS: dict[str, type[Controller]] = {
    "trundle": TrundleController,
    "roboclaw": RoboClawController,
}


def make_controller(settings: Settings, start: Pose) -> Controller:
    """The controller that `motor.driver` names, with its `robot` standing at `start`."""
    name = settings.motor.driver
    if name not in _CONTROLLERS:
        raise TrundleError(f"motor.driver: no {name} is simulated; add --set motor.driver=trundle")
    return _CONTROLLERS[name](Robot(settings, start), settings)
