"""Trundle: the motion controller of a differential-drive robot."""
