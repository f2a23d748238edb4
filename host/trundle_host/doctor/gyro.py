"""Whether the gyro answers, and which way round it is mounted."""

import math
from collections.abc import Callable
from typing import NamedTuple

from trundle.codes import MODE_OBSERVE
from trundle.config import GYROS, Config
from trundle.fixed import wrap_diff
from trundle_host.client import Robot
from trundle_host.doctor.findings import Findings
from trundle_host.doctor.probe import listen

_LISTEN_S = 1.0
_SAMPLE_US = 10_000  # of a BNO085; an MPU-6050 is read at every tick
_MOST_MISSES = 0.05
_QUARTER_TURN_DEG = (30, 270)  # what a careless hand may make of one

_WIRES = {
    "bno085": "that its SDA goes to gyro RX, and that its P0 is high and P1 low, for UART-RVC",
    "mpu6050": "SDA and SCL, their pull-up resistors, and that its AD0 is low",
    "lsm6dso": "SDA and SCL, their pull-up resistors, and that its SDO is high",
}


class _Sample(NamedTuple):
    time_s: float
    angle_urad: int


def examine_gyro(
    robot: Robot, config: Config, turn_left: Callable[[], None], findings: Findings
) -> None:
    """`turn_left` returns once the whole robot has been turned left by about a quarter turn."""
    name = GYROS[config.gyro_driver]
    robot.begin(config, mode=MODE_OBSERVE)
    still = _samples(robot)
    if len(still) < 2:
        findings.problem(f"the {name} does not answer; check its power, {_WIRES[name]}")
        return
    misses = 1 - len(still) * max(config.period_us, _SAMPLE_US) / (_LISTEN_S * 1e6)
    if misses > _MOST_MISSES:
        findings.problem(f"the {name} misses {misses:.0%} of its samples; check its wires")
        return
    bias_deg_s = _turned_deg(still[0], still[-1], 0) / (still[-1].time_s - still[0].time_s)
    findings.fine(f"the {name} answers, and reads {bias_deg_s:+.2f}°/s at rest")

    turn_left()
    after = _samples(robot)
    if not after:
        findings.problem(f"the {name} fell silent when the robot was turned; check its wires")
        return
    turned_deg = _turned_deg(still[-1], after[-1], bias_deg_s)
    least_deg, most_deg = _QUARTER_TURN_DEG
    sign = 1 if turned_deg > 0 else -1
    if not least_deg <= abs(turned_deg) <= most_deg:
        findings.problem(
            f"the gyro read {abs(turned_deg):.0f}° for a quarter turn; it must lie flat, "
            "and the robot must stand still until you are asked to turn it"
        )
    elif sign != config.gyro_sign:
        findings.problem("the gyro is reversed")
        findings.gyro_sign = sign
    else:
        findings.fine(f"the gyro read {abs(turned_deg):.0f}° to the left, the right way round")


def _samples(robot: Robot) -> list[_Sample]:
    states = listen(robot, _LISTEN_S)
    return [_Sample(each.time_s, each.gyro_urad) for each in states if each.gyro_urad is not None]


def _turned_deg(first: _Sample, last: _Sample, bias_deg_s: float) -> float:
    read_deg = math.degrees(wrap_diff(last.angle_urad, first.angle_urad) / 1e6)
    return read_deg - bias_deg_s * (last.time_s - first.time_s)
