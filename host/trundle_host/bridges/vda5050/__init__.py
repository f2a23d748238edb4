"""A robot as a VDA 5050 vehicle. docs/vda5050.md is the manual."""

from trundle_host.bridges.vda5050.actions import ActionContext, Cancelled, action
from trundle_host.bridges.vda5050.profile import Profile
from trundle_host.bridges.vda5050.vehicle import Vehicle

__all__ = ["ActionContext", "Cancelled", "Profile", "Vehicle", "action"]
