"""Turns a route's nodes into the lines, arcs and spins of a path, with their speeds."""
