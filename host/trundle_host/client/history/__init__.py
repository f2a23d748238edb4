"""A board's pose history and tracks, from the host: SI units, and times on the host's clock."""

from trundle_host.analysis.lookup import Lookup
from trundle_host.client.history.odometry import DriftEstimate, DriftFit, History, Travel
from trundle_host.client.history.stores import Track

__all__ = ["DriftEstimate", "DriftFit", "History", "Lookup", "Track", "Travel"]
