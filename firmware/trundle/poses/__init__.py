"""Where the robot is and has been: odometry, history, tracks and late fixes."""
