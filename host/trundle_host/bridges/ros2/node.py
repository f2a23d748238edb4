"""Starts the node, and keeps it going."""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.utilities import remove_ros_args

from trundle_host.bridges.ros2.complaints import Complaints
from trundle_host.bridges.ros2.inputs import Inputs
from trundle_host.bridges.ros2.outputs import Outputs
from trundle_host.bridges.ros2.parameters import Parameters
from trundle_host.bridges.ros2.paths import PathFollower
from trundle_host.client import LinkError, Robot, TrundleError
from trundle_host.common import feedback
from trundle_host.common.text import quote
from trundle_host.settings import Settings

_WAKE_S = 0.1


@contextmanager
def open_node(ros_arguments: Sequence[str]) -> Iterator[tuple[Node, Parameters]]:
    """Comes before the robot is taken over, so that a mistyped argument costs nothing."""
    words = ["trundle", *ros_arguments]
    try:
        # Signals stay ours: the robot has to brake before anything is shut down.
        rclpy.init(args=words, signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise TrundleError(f"--ros-args: {str(error).partition(', at ')[0]}") from None
    try:
        if others := remove_ros_args(words)[1:]:
            raise TrundleError(f"{quote(others[0])}: give Trundle's options before --ros-args")
        node = rclpy.create_node("trundle")
        yield node, Parameters.of(node)
    finally:
        rclpy.try_shutdown()


def spin(node: Node, parameters: Parameters, robot: Robot, settings: Settings) -> None:
    """Until KeyboardInterrupt. Paths and odometry have threads, so that neither delays a stop."""
    complaints = Complaints(node.get_logger().warning)
    paths = PathFollower(robot, parameters.simplify_m)
    outputs = Outputs(node, robot, parameters, complaints)
    Inputs(node, robot, settings, parameters, paths, complaints)
    ended = threading.Event()
    ticks_apart = max(round(settings.loop.rate_hz / parameters.rate_hz), 1)

    def give_paths() -> None:
        while not ended.is_set():
            with complaints.about("path"):
                paths.step(_WAKE_S)

    def publish_states() -> None:
        while not ended.wait(_WAKE_S):
            with suppress(LinkError):  # the client connects again, and diagnostics tell of it
                for tick, state in enumerate(robot.states()):
                    if ended.is_set():
                        return
                    if not tick % ticks_apart:
                        outputs.publish(state)

    executor = SingleThreadedExecutor()
    executor.add_node(node)
    with ThreadPoolExecutor(2, "ros2") as threads:
        jobs = [threads.submit(give_paths), threads.submit(publish_states)]
        try:
            feedback.say(f"The node {node.get_fully_qualified_name()} drives {robot.where}.")
            while not any(job.done() for job in jobs):
                executor.spin_once(_WAKE_S)
        finally:
            ended.set()
    for job in jobs:
        job.result()
