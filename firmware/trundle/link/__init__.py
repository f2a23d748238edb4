"""The board's end of the host link."""
