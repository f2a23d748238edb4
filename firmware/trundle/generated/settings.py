"""The core's settings, in their order on the wire.

Written by `make generate` from the host's settings/sections.py. Do not edit.
"""

# fmt: off
FIELDS = (
    "track_um diameter_left_nm diameter_right_nm counts_per_1000_revs counter_modulus "
    "encoder_sign_left encoder_sign_right motor_sign_left motor_sign_right swap_encoders "
    "swap_motors footprint_um motor_lag_us speed_um_s accel_um_s2 brake_um_s2 hard_brake_um_s2 "
    "lateral_um_s2 turn_urad_s turn_accel_urad_s2 wheel_speed_um_s radius_um min_radius_um "
    "margin_um clearance_um fallback period_us queue_nodes host_timeout_us motor_timeout_us "
    "jog_timeout_us overrun_us max_path_error_um max_blind_um recent_poses trail_bytes "
    "trail_error_um trail_error_urad gate_um gate_urad outlier_run drift_um_per_m "
    "drift_urad_per_turn min_wheel_um_s fix_sigma_um fix_sigma_urad fix_weight_q goal_um "
    "goal_urad goal_retries gyro_driver gyro_sign front_um back_um width_um jerk_um_s3 "
    "max_approach_um max_sigma_um mount_x_um mount_y_um mount_urad warning_speed_um_s "
    "auto_resume_ms dock_speed_um_s sensor_x_um sensor_y_um sensor_urad dock_tolerance_um "
    "dock_tolerance_urad dock_timeout_us dock_blind_um wheel_loop ks_left_ppm kv_left_ppm "
    "ka_left_ppm ks_right_ppm kv_right_ppm ka_right_ppm kx_ppm"
)
DEFAULTS = (
    300000, 100000000, 100000000, 4096000, 0, 1, 1, 1, 1, 0, 0, 200000, 60000, 1000000, 500000,
    500000, 1000000, 500000, 2000000, 4000000, 1300000, 500000, 150000, 25000, -1073741823, 0,
    10000, 32, 500000, 100000, 300000, 100000, 150000, 5000000, 512, 16384, 10000, 17453, 300000,
    349066, 5, 20000, 87266, 0, -1073741823, -1073741823, -1073741823, -1073741823, -1073741823, 0,
    0, 1, -1073741823, -1073741823, -1073741823, -1073741823, 1000000, -1073741823, 0, 0, 0, 300000,
    -1073741823, 250000, 0, 0, 0, -1073741823, -1073741823, 3000000, 0, 0, 0, -1073741823, 0, 0,
    -1073741823, 0, 0,
)
LEAST = (
    30000, 5000000, 5000000, 1000, 0, -1, -1, -1, -1, 0, 0, 0, 0, 1000, 10000, 10000, 10000, 10000,
    10000, 50000, 1000, 1000, 1000, 0, 0, 0, 1000, 4, 2000, 2000, 2000, 2000, 1000, 10000, 2, 512,
    100, 175, 1000, 1745, 1, 100, 175, 0, 100, 17, 0, 1000, 3491, 0, 0, -1, 0, 0, 10000, 50000, 0,
    1000, -10000000, -10000000, -6283185, 1000, 100, 10000, -10000000, -10000000, -6283185, 1000,
    3491, 200000, 0, 0, 0, 20000, 0, 0, 20000, 0, -10000000,
)
MOST = (
    3000000, 1000000000, 1000000000, 1000000000, 1073741823, 1, 1, 1, 1, 1, 1, 10000000, 500000,
    3000000, 50000000, 50000000, 50000000, 50000000, 20000000, 100000000, 6000000, 100000000,
    100000000, 10000000, 100000000, 2, 50000, 1024, 60000000, 60000000, 60000000, 60000000,
    10000000, 500000000, 100000, 1048576, 150000, 122173, 100000000, 3141593, 1000, 1000000,
    3141593, 500000, 10000000, 3141593, 536870912, 10000000, 3141593, 10, 3, 1, 10000000, 10000000,
    20000000, 1000000000, 500000000, 100000000, 10000000, 10000000, 6283185, 3000000, 600000,
    1000000, 10000000, 10000000, 6283185, 100000, 349066, 60000000, 1000000, 1, 600000, 50000000,
    10000000, 600000, 50000000, 10000000, 10000000,
)
OPTIONAL = (  # the positions of those that may be UNSET
    24, 44, 45, 46, 47, 48, 52, 53, 54, 55, 56, 57, 62, 67, 68, 73, 76,
)


class Fields:
    track_um: int  # robot.track_m
    diameter_left_nm: int  # robot.diameter_left_m
    diameter_right_nm: int  # robot.diameter_right_m
    counts_per_1000_revs: int  # robot.counts_per_rev
    counter_modulus: int  # robot.counter_modulus
    encoder_sign_left: int  # robot.encoder_sign_left
    encoder_sign_right: int  # robot.encoder_sign_right
    motor_sign_left: int  # robot.motor_sign_left
    motor_sign_right: int  # robot.motor_sign_right
    swap_encoders: int  # robot.swap_encoders
    swap_motors: int  # robot.swap_motors
    footprint_um: int  # robot.footprint_radius_m
    motor_lag_us: int  # robot.motor_lag_s
    speed_um_s: int  # limits.speed_m_s
    accel_um_s2: int  # limits.accel_m_s2
    brake_um_s2: int  # limits.brake_m_s2
    hard_brake_um_s2: int  # limits.hard_brake_m_s2
    lateral_um_s2: int  # limits.lateral_m_s2
    turn_urad_s: int  # limits.turn_rad_s
    turn_accel_urad_s2: int  # limits.turn_accel_rad_s2
    wheel_speed_um_s: int  # limits.wheel_speed_m_s
    radius_um: int  # corner.radius_m
    min_radius_um: int  # corner.min_radius_m
    margin_um: int  # corner.margin_m
    clearance_um: int  # corner.clearance_m
    fallback: int  # corner.fallback
    period_us: int  # loop.rate_hz
    queue_nodes: int  # loop.queue_nodes
    host_timeout_us: int  # safety.host_timeout_s
    motor_timeout_us: int  # safety.motor_timeout_s
    jog_timeout_us: int  # safety.jog_timeout_s
    overrun_us: int  # safety.overrun_s
    max_path_error_um: int  # safety.max_path_error_m
    max_blind_um: int  # safety.max_blind_m
    recent_poses: int  # history.recent_poses
    trail_bytes: int  # history.trail_bytes
    trail_error_um: int  # history.trail_error_m
    trail_error_urad: int  # history.trail_error_deg
    gate_um: int  # fixes.gate_m
    gate_urad: int  # fixes.gate_deg
    outlier_run: int  # fixes.outlier_run
    drift_um_per_m: int  # fixes.drift_m_per_m
    drift_urad_per_turn: int  # fixes.drift_deg_per_turn
    min_wheel_um_s: int  # robot.min_wheel_speed_m_s
    fix_sigma_um: int  # fixes.sigma_m
    fix_sigma_urad: int  # fixes.sigma_deg
    fix_weight_q: int  # fixes.weight
    goal_um: int  # goal.tolerance_m
    goal_urad: int  # goal.tolerance_deg
    goal_retries: int  # goal.retries
    gyro_driver: int  # gyro.driver
    gyro_sign: int  # gyro.sign
    front_um: int  # robot.footprint_front_m
    back_um: int  # robot.footprint_back_m
    width_um: int  # robot.footprint_width_m
    jerk_um_s3: int  # limits.jerk_m_s3
    max_approach_um: int  # safety.max_approach_m
    max_sigma_um: int  # safety.max_sigma_m
    mount_x_um: int  # fixes.mount_x_m
    mount_y_um: int  # fixes.mount_y_m
    mount_urad: int  # fixes.mount_deg
    warning_speed_um_s: int  # safety.warning_speed_m_s
    auto_resume_ms: int  # safety.auto_resume_s
    dock_speed_um_s: int  # dock.speed_m_s
    sensor_x_um: int  # dock.mount_x_m
    sensor_y_um: int  # dock.mount_y_m
    sensor_urad: int  # dock.mount_deg
    dock_tolerance_um: int  # dock.tolerance_m
    dock_tolerance_urad: int  # dock.tolerance_deg
    dock_timeout_us: int  # dock.timeout_s
    dock_blind_um: int  # dock.blind_m
    wheel_loop: int  # motor.driver
    ks_left_ppm: int  # pwm.ks_left
    kv_left_ppm: int  # pwm.kv_left
    ka_left_ppm: int  # pwm.ka_left
    ks_right_ppm: int  # pwm.ks_right
    kv_right_ppm: int  # pwm.kv_right
    ka_right_ppm: int  # pwm.ka_right
    kx_ppm: int  # pwm.kx
