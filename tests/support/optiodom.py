"""The OptiOdom runs: encoder logs of a real robot, with motion-capture truth."""

import numpy as np

COLUMNS = "t,true_x,true_y,true_heading,right,left"

# The first run of three sets, and the RMS error of WPILib's estimator on it at its best.
WPILIB_RMS_M = {
    "free/020120212354": 0.0010,
    "circular/231220200146": 0.0018,
    "square/231220200048": 0.0018,
}


def runs_of(public_data, name):
    return sorted((public_data / "optiodom" / name).glob("*.csv"))


def rows_of(path):
    return np.loadtxt(path, delimiter=",")


def replay(cli, public_data, path, log, *options):
    robot = public_data / "optiodom" / "robot.toml"
    on = () if "--on" in options else ("--on", "native")
    fixed = ("--columns", COLUMNS, "--deltas", "--robot", robot, *on)
    result = cli("replay", path, "-o", log, *fixed, *options)
    assert result.code == 0, result
    return result


def write_tum(path, t_s, x_m, y_m, heading_rad):
    zero = np.zeros(len(t_s))
    half = np.asarray(heading_rad) / 2
    rows = np.column_stack((t_s, x_m, y_m, zero, zero, zero, np.sin(half), np.cos(half)))
    np.savetxt(path, rows, "%.9f")
    return path
