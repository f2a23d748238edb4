"""Fitting the track, the wheel diameters and the motor lag, as docs/calibration.md tells."""
