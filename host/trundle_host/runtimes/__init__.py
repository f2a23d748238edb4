"""Where the firmware runs: the choices of `--on`."""
