"""A site's layout: read it, find ways through it, check it and save it. See docs/layouts.md."""

from trundle_host.layouts.layout import Layout, read_layout
from trundle_host.model.layout import LayoutEdge, Problem, Station

__all__ = ["Layout", "LayoutEdge", "Problem", "Station", "read_layout"]
