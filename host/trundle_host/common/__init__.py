"""Helpers that every layer needs. They know nothing of robots."""
