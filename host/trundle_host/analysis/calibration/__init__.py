"""Fits the track, the wheel diameters and the motor lag. See docs/calibration.md."""
