"""Recorded inputs through the firmware again."""
