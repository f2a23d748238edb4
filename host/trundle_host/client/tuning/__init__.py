"""Measures bare motors: `run` drives them, and `fit` finds their model."""
