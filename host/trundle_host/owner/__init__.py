"""The process that has a board's port: its link, its state, and the commands that change it."""
