"""Settings that several scenarios share."""

# Fewer ticks for each metre, which keeps the scenarios quick.
BRISK = (
    "loop.rate_hz=40",
    "limits.accel_m_s2=1.5",
    "limits.brake_m_s2=1.5",
    "limits.lateral_m_s2=1.5",
)
RECTANGLE = (
    "robot.footprint_front_m=0.4",
    "robot.footprint_back_m=0.2",
    "robot.footprint_width_m=0.4",
)
GYRO = ("gyro.driver=bno085", "sim.gyro_bias_dps=0.3", "sim.gyro_noise_dps_rthz=0.01")
LOCALISER = (
    "sim.fix_rate_hz=5",
    "sim.fix_delay_s=0.15",
    "sim.fix_sigma_m=0.01",
    "sim.fix_sigma_deg=0.5",
)
