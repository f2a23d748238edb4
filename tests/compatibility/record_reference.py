"""Records reference.mcap, which stands for the present core revision: `make reference`.

Run it only after raising `CORE_REVISION`, or while that revision is not yet released.
"""

from pathlib import Path

from trundle_host.client import Edge, Node, Pose, connect
from trundle_host.settings import load_settings

LOG = Path(__file__).with_name("reference.mcap")
SETTINGS = [
    "gyro.driver=bno085",
    "limits.jerk_m_s3=5",
    "sim.diameter_left_m=0.1005",
    "sim.gyro_bias_dps=0.3",
    "sim.gyro_noise_dps_rthz=0.01",
    "sim.fix_rate_hz=5",
    "sim.fix_delay_s=0.15",
    "sim.fix_sigma_m=0.01",
    "sim.fix_sigma_deg=0.5",
]
ROUTE = [
    Node(0, 0, "start"),
    Node(1, 0, "arc"),
    Node(1, 0.8, "chord", radius_m=1, fallback="chord"),
    Node(1.6, 1.2, "stop", wait_s=0.2, edge=Edge(speed_m_s=0.4)),
    Node(1.3, 1.2, "goal", heading_deg=30, edge=Edge(reverse=True)),
]


def main():
    with connect("cpython", load_settings(None, SETTINGS), start=Pose(0, 0, 0), log=LOG) as robot:
        robot.sleep(1)
        robot.follow(ROUTE)
        robot.sleep(1.5)
        robot.protective_stop()
        robot.sleep(0.5)
        robot.resume()
        robot.wait(timeout_s=30)
        robot.jog(0.1, 0.3)
        robot.sleep(0.2)
        robot.emergency_stop()
        robot.sleep(0.3)


if __name__ == "__main__":
    main()
