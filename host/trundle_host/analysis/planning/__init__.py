"""What the firmware makes of a route, in SI units."""
