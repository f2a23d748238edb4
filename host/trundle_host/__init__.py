"""The host side of Trundle: the command, the client and the simulated robot."""
