"""Drive a robot, real or simulated, from Python. docs/client.md is the manual."""

from trundle_host.client.connect import connect
from trundle_host.client.robot import Robot
from trundle_host.errors import FirmwareStopped, LinkError, TrundleError
from trundle_host.model.curve import Curve
from trundle_host.model.learnt import Learnt
from trundle_host.model.route import Edge, Node, Pose
from trundle_host.owner.events import (
    Arrived,
    CornerDecided,
    Drift,
    Event,
    Fault,
    Faulted,
    FixJudged,
    Health,
    NodePassed,
    Outlook,
    SightingJudged,
    State,
)
from trundle_host.wire.errors import Refused

__all__ = [
    "Arrived",
    "CornerDecided",
    "Curve",
    "Drift",
    "Edge",
    "Event",
    "Fault",
    "Faulted",
    "FirmwareStopped",
    "FixJudged",
    "Health",
    "Learnt",
    "LinkError",
    "Node",
    "NodePassed",
    "Outlook",
    "Pose",
    "Refused",
    "Robot",
    "SightingJudged",
    "State",
    "TrundleError",
    "connect",
]
