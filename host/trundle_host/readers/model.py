"""The former place of what is now in `trundle_host.keys`, kept for its importers."""

from trundle_host.keys import *  # noqa: F403
