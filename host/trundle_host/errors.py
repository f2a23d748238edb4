"""Failures that are the user's to mend, and so are shown as one line with no traceback."""


class TrundleError(Exception):
    """The message names the file or port, the place and the cause."""
