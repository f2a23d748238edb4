"""Answers about a route or a log: plans, verdicts, replays, calibrations and lookups."""
