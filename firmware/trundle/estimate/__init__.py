"""Where the robot is now: odometry, the gyro, and the filter that weighs fixes against them."""
