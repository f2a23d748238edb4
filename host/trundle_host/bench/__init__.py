"""Benchmarks: the tick on any target, and corners beside other controllers."""
