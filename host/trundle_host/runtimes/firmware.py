"""The former place of what is now in `trundle_host.sources`, kept for its importers."""

from trundle_host.sources import *  # noqa: F403
