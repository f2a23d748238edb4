"""A design, on a floor, in MuJoCo's model language."""

import math

from trundle_host.model.route import Point, Pose
from trundle_host.sim.rigid.designs import Design

_TYRE_MU = 0.8
_SKID_MU = 0.1
_SPRING_TRAVEL_M = 0.1  # long, so that the force hardly changes as the chassis rocks
_CASTER_SHARE = 0.01  # of the robot's mass, in each caster


def scene(
    design: Design,
    diameters_m: tuple[float, float],
    track_m: float,
    start: Pose,
    loaded: bool,
    wall_x_m: float | None,
) -> str:
    """The wheels have these true sizes. Their motors' joints are named `left` and `right`."""
    radius_m = design.diameter_m / 2
    length_m, width_m, height_m = design.size_m
    chassis_kg = design.mass_kg - 2 * design.wheel_kg
    # The wheels' mass is on the axle, so the chassis carries the whole offset.
    chassis_x_m = design.mass_x_m * design.mass_kg / chassis_kg
    half = f"{length_m / 2} {width_m / 2} {height_m / 2}"
    middle_m = height_m / 2 - radius_m / 2
    parts = [
        f'<geom name="shell" type="box" size="{half}" pos="{design.centre_x_m} 0 {middle_m}"'
        ' mass="0"/>',
        f'<geom type="box" size="{half}" pos="{chassis_x_m} 0 {middle_m}" mass="{chassis_kg}"/>',
        f'<geom type="box" size="{half}" pos="{design.mass_x_m} 0 {middle_m + height_m / 2}"'
        f' mass="{design.load_kg * loaded}"/>',
        _wheel(design, "left", diameters_m[0] / 2, track_m / 2),
        _wheel(design, "right", diameters_m[1] / 2, -track_m / 2),
        *(_caster(design, f"caster{index}", at) for index, at in enumerate(design.casters)),
    ]
    caster_mu = _TYRE_MU if design.trail_m else _SKID_MU
    pairs = [_pair("floor", name, _TYRE_MU) for name in ("left", "right", "shell")]
    pairs += [_pair("floor", f"caster{index}", caster_mu) for index in range(len(design.casters))]
    wall = ""
    if wall_x_m is not None:
        facing = math.copysign(1, start.x_m - wall_x_m)
        place = f'pos="{wall_x_m} 0 0" zaxis="{facing} 0 0"'
        wall = f'<geom name="wall" type="plane" size="0 0 1" {place}/>'
        pairs.append(_pair("wall", "shell", _TYRE_MU))
    return f"""
<mujoco>
  <compiler angle="radian"/>
  <option cone="elliptic" impratio="10" tolerance="1e-6"/>
  <default>
    <geom contype="0" conaffinity="0"/>
    <pair solref="0.005 1" solimp="0.95 0.99 0.001"/>
    <joint solreflimit="0.004 1" solreffriction="0.004 1" solimpfriction="0.999 0.999 0.001"/>
  </default>
  <worldbody>
    <geom name="floor" type="plane" size="0 0 1"/>
    {wall}
    <body pos="{start.x_m} {start.y_m} {radius_m}" euler="0 0 {start.heading_rad}">
      <freejoint/>
      {"".join(parts)}
    </body>
  </worldbody>
  <contact>{"".join(pairs)}</contact>
</mujoco>"""


def _pair(first: str, second: str, mu: float) -> str:
    return f'<pair geom1="{first}" geom2="{second}" friction="{mu} {mu} 0 0 0"/>'


def _wheel(design: Design, name: str, radius_m: float, y_m: float) -> str:
    """A tyre is a sphere, which touches the floor at one point."""
    motor = design.motor
    joints = ""
    if design.spring_n:
        joints += (
            f'<joint type="slide" axis="0 0 -1" stiffness="{design.spring_n / _SPRING_TRAVEL_M}"'
            f' springref="{_SPRING_TRAVEL_M}" damping="{design.spring_n}"/>'
        )
    joints += (
        f'<joint name="{name}" axis="0 1 0" armature="{motor.inertia_kg_m2}"'
        f' frictionloss="{motor.friction_n_m}"/>'
    )
    if play_rad := math.radians(motor.backlash_deg) / 2:
        joints += f'<joint axis="0 1 0" range="{-play_rad} {play_rad}"/>'
    return (
        f'<body pos="0 {y_m} {radius_m - design.diameter_m / 2}">{joints}'
        f'<geom name="{name}" size="{radius_m}" mass="{design.wheel_kg}"/></body>'
    )


def _caster(design: Design, name: str, at: Point) -> str:
    radius_m = design.diameter_m / 4
    place = f"{at[0]} {at[1]} {-radius_m}"
    if design.trail_m is None:
        return f'<geom name="{name}" size="{radius_m}" pos="{place}" mass="0"/>'
    return (
        f'<body pos="{place}"><joint axis="0 0 1" damping="{design.mass_kg / 2000}"/>'
        f'<joint axis="0 1 0" pos="{-design.trail_m} 0 0"/>'
        f'<geom name="{name}" size="{radius_m}" pos="{-design.trail_m} 0 0"'
        f' mass="{design.mass_kg * _CASTER_SHARE}"/></body>'
    )
