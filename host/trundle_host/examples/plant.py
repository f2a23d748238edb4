"""A simulated robot of your own, which the real firmware drives."""

import binascii
import math
import struct

from trundle_host.client import Node, Pose, connect
from trundle_host.settings import load_settings

COUNT_M = math.pi * 0.1 / 4096


class Cart:
    """Wheels with no lag at all, behind Trundle's own motor frame."""

    pose, yaw_rate_rad_s = Pose(2.0, 1.0, 0.0), 0.0
    speeds: tuple[int, ...] = (0, 0)
    counts = (0.0, 0.0)

    def exchange(self, frame: bytes, dt_us: int) -> bytes:
        if frame:
            self.speeds = struct.unpack(">ii", frame[-10:-2])
        dt_s, (left, right), (x, y, heading) = dt_us / 1e6, self.speeds, self.pose
        self.counts = (self.counts[0] + left * dt_s, self.counts[1] + right * dt_s)
        self.yaw_rate_rad_s = (right - left) * COUNT_M / 0.3
        step_m = (left + right) / 2 * COUNT_M * dt_s
        heading += self.yaw_rate_rad_s * dt_s
        self.pose = Pose(x + step_m * math.cos(heading), y + step_m * math.sin(heading), heading)
        counts = (int(count) % 2**32 for count in self.counts)
        reply = struct.pack(">BBIIHHH", 0x5A, 1, *counts, 0, 0, 24_000)
        return reply + binascii.crc_hqx(reply, 0).to_bytes(2, "big")


if __name__ == "__main__":
    plant = Cart()
    settings = load_settings(None, ["robot.motor_lag_s=0", "gyro.driver=mpu6050"])
    with connect("cpython", settings, plant=plant, log="cart.mcap") as robot:
        robot.follow([Node(2, 1), Node(3, 1), Node(3, 2)])
        robot.wait()
