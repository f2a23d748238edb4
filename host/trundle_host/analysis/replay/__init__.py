"""Runs recorded inputs through the firmware again."""
