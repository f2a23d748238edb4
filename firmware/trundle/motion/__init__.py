"""Drives the path within the limits, and stops the robot when something is wrong."""
