"""`trundle ros2`."""

import sys
from contextlib import suppress
from typing import Annotated

from typer import Argument

from trundle_host.cli import options
from trundle_host.cli.live import share
from trundle_host.errors import TrundleError
from trundle_host.files.outputs import guard_output

RosArguments = Annotated[
    list[str] | None,
    Argument(metavar="[--ros-args ...]", help="Remappings and parameters. They come last."),
]


@options.grouped
def run(
    setup: options.RobotOptions,
    output: options.OptionalOutput = None,
    force: options.Force = False,
    ros_arguments: RosArguments = None,
) -> None:
    """Be a ROS 2 node, until Ctrl-C or SIGTERM.

    It publishes odom, pose, tf, joint_states, battery_state and diagnostics. It takes cmd_vel,
    path, fix and initialpose, and Nav2's follow_path and speed_limit.
    """
    guard_output(output, force)
    try:
        from trundle_host.bridges.ros2.node import open_node, spin
    except ImportError as error:
        missing = error.name or str(error).splitlines()[0]
        raise TrundleError(
            f"ROS 2 is missing ({missing}): source its setup.bash, and install Trundle for the "
            f"Python that it was built for; this is Python {sys.version.split()[0]}"
        ) from None
    with (
        open_node(ros_arguments or ()) as (node, parameters),
        share(setup, output) as (robot, settings),
        suppress(KeyboardInterrupt),
    ):
        spin(node, parameters, robot, settings)
