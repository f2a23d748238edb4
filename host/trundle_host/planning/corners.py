"""The former place of what is now in `trundle_host.corners`, kept for its importers."""

from trundle_host.corners import *  # noqa: F403
