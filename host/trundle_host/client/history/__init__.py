"""A board's pose history and tracks, from the host: SI units, and times on the host's clock."""

from trundle_host.analysis.lookup import Lookup
from trundle_host.client.history.odometry import BoardHistory, DriftEstimate, DriftFit, Travel
from trundle_host.client.history.stores import BoardTrack

__all__ = ["BoardHistory", "BoardTrack", "DriftEstimate", "DriftFit", "Lookup", "Travel"]
