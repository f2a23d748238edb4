"""First power-up: what is wrong with the wiring, and the settings that fix it."""
