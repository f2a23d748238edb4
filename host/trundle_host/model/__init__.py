"""Routes, corners, segments and the core's entries, as plain values in SI units."""
