"""One module for each verb of the `trundle` command."""
