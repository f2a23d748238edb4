"""The node's ROS parameters. They are read once, at the start."""

from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from trundle_host.errors import TrundleError
from trundle_host.files.viewers.ros import ODOMETRY_VARIANCES

Frame = Annotated[str, Field(pattern=r"^[^/\s]\S*$")]
Topic = Annotated[str, Field(pattern=r"^[A-Za-z](_?[A-Za-z0-9]){0,31}$")]
Variances = Annotated[list[Annotated[float, Field(ge=0)]], Field(min_length=3, max_length=3)]


class Parameters(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    map_frame: Frame = Field("map", description="The frame of paths, fixes and the pose")
    odom_frame: Frame = Field("odom", description="The frame that never jumps")
    base_frame: Frame = Field("base_link", description="The middle of the axle")
    publish_map_tf: bool = Field(True, description="False if a localiser publishes map to odom")
    publish_odom_tf: bool = Field(True, description="False if a filter publishes odom to base")
    max_age_s: float = Field(5.0, gt=0, description="Of the stamp of a path or an initialpose")
    collision_monitor: bool = Field(False, description="Drive a path only as cmd_vel allows")
    patience_s: float = Field(10.0, gt=0, description="How long that monitor may hold a path up")
    enable_stamped_cmd_vel: bool = Field(True, description="False makes cmd_vel_nav a Twist")
    left_joint: str = Field("left_wheel_joint", description="Its name in joint_states")
    right_joint: str = Field("right_wheel_joint", description="Its name in joint_states")
    rate_hz: float = Field(50.0, gt=0, description="Of odom, pose and tf")
    simplify_m: float = Field(0.05, ge=0, le=10, description="How far a route may leave a path")
    goal_heading: bool = Field(True, description="Turn to the orientation of a path's last pose")
    fix_sources: list[Topic] = Field([], description="Each has a topic fix/NAME, beside fix")
    odom_pose_variances: Variances = Field([*ODOMETRY_VARIANCES], description="x, y and yaw")
    odom_twist_variances: Variances = Field([*ODOMETRY_VARIANCES], description="x, y and yaw")

    @classmethod
    def of(cls, node: Node) -> Self:
        if node.get_parameter("use_sim_time").value:
            raise TrundleError("use_sim_time: the robot runs in real time, also when simulated")
        values = {}
        for name, field in cls.model_fields.items():
            # Dynamic typing lets `-p rate_hz:=20` stand for 20.0.
            about = ParameterDescriptor(
                description=field.description, read_only=True, dynamic_typing=True
            )
            values[name] = node.declare_parameter(name, field.default, about).value
        try:
            parameters = cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            raise TrundleError(f"the parameter {first['loc'][0]}: {first['msg']}") from None
        if len({parameters.map_frame, parameters.odom_frame, parameters.base_frame}) < 3:
            raise TrundleError("map_frame, odom_frame and base_frame need three different names")
        return parameters
