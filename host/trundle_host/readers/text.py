"""The former place of what is now in `trundle_host.text`, kept for its importers."""

from trundle_host.text import *  # noqa: F403
