"""Starts the node, and keeps it going."""

import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from importlib.util import find_spec

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.utilities import remove_ros_args

from trundle_host.bridges.ros2.collision_monitor import CollisionMonitor
from trundle_host.bridges.ros2.driver import Driver
from trundle_host.bridges.ros2.input_warnings import InputWarnings
from trundle_host.bridges.ros2.inputs import Inputs
from trundle_host.bridges.ros2.outputs import Outputs
from trundle_host.bridges.ros2.parameters import Parameters
from trundle_host.client import LinkError, Robot, TrundleError
from trundle_host.common import feedback
from trundle_host.common.text import quote
from trundle_host.settings import Settings

_WAKE_S = 0.1
_STEP_S = 0.02
_FAREWELL_S = 0.3


@contextmanager
def open_node(ros_arguments: Sequence[str]) -> Iterator[tuple[Node, Parameters]]:
    """Start ROS. Do that before the robot is taken over, so that a typing error costs nothing."""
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
    """Run until KeyboardInterrupt.

    Driving and odometry have threads, so that neither delays a stop.
    """
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    warnings = InputWarnings(node.get_logger().warning)
    monitor = None
    if parameters.collision_monitor:
        monitor = CollisionMonitor(robot, settings, parameters.patience_s)
    driver = Driver(robot, parameters.simplify_m, monitor)
    outputs = Outputs(node, robot, parameters, warnings)
    if monitor:
        outputs.ask_monitor(monitor, driver)
    Inputs(node, robot, settings, parameters, driver, warnings)
    server = None
    if find_spec("nav2_msgs"):
        from trundle_host.bridges.ros2.nav2 import ControllerServer

        server = ControllerServer(node, robot, settings, parameters, driver, warnings)
    else:
        node.get_logger().info("nav2_msgs is not installed: no follow_path, and no speed_limit")
    ended = threading.Event()
    ticks_apart = max(round(settings.loop.rate_hz / parameters.rate_hz), 1)

    def drive() -> None:
        while not ended.is_set():
            driver.wake.wait(_STEP_S)
            driver.wake.clear()
            with warnings.about("path" if driver.has_path else "cmd_vel"):
                driver.step()
        driver.close()

    def publish_states() -> None:
        while not ended.wait(_WAKE_S):
            with suppress(LinkError):  # the client connects again, and diagnostics tell of it
                for tick, state in enumerate(robot.states()):
                    if ended.is_set():
                        return
                    if not tick % ticks_apart:
                        outputs.publish(state)

    try:
        with ThreadPoolExecutor(2, "ros2") as threads:
            jobs = [threads.submit(drive), threads.submit(publish_states)]
            try:
                feedback.say(f"The node {node.get_fully_qualified_name()} drives {robot.where}.")
                while not any(job.done() for job in jobs):
                    executor.spin_once(_WAKE_S)
            finally:
                ended.set()
    finally:
        if server and server.goals:  # Without its result, Nav2 would wait for ever.
            end_s = time.monotonic() + _FAREWELL_S
            while time.monotonic() < end_s:
                executor.spin_once(_WAKE_S)
    for job in jobs:
        job.result()
