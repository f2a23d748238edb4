"""Gyros. Each is a module here with a class `Gyro`, chosen by `gyro.driver`."""
