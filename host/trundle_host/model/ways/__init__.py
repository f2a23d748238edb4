"""Finding a way through a layout."""
