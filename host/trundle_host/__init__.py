"""The host side of Trundle: the command, the client and the simulated robot."""

import sys

from trundle_host._moved import Finder

sys.meta_path.insert(0, Finder())
