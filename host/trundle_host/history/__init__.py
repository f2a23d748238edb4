"""A board's pose history and tracks, from the host: SI units, and times on the host's clock."""

from trundle_host.history.odometry import DriftEstimate, DriftFit, History, Travel
from trundle_host.history.stores import Track
from trundle_host.lookup import Lookup

__all__ = ["DriftEstimate", "DriftFit", "History", "Lookup", "Track", "Travel"]
