"""What the host does to a route before the board gets it: simplify, join, fit to a map, branch."""
