"""Other systems' ways of commanding a robot, built on the public client alone."""
