"""A layout as the text of a file.

A layout that came from a file of the same format is saved by changing that file's own JSON, and
only where the layout differs from what that file says. So the keys that Trundle ignores are kept.
"""

import json
from pathlib import Path
from typing import Any

from trundle_host.common import feedback
from trundle_host.errors import TrundleError
from trundle_host.files.export.layout_geojson import geojson_document
from trundle_host.files.export.layout_lif import lif_document
from trundle_host.files.readers.json_text import parse_json
from trundle_host.files.readers.routes import layout_of
from trundle_host.model.layout import LayoutData, Source

_WRITERS = {"lif": lif_document, "geojson": geojson_document}


def layout_text(layout: LayoutData, format: Any) -> str:
    if format not in _WRITERS:
        raise TrundleError(f"a layout is saved as lif or geojson, not as {format}")
    layout.require_whole()
    source, document, was = layout.source, None, LayoutData()
    if source and source.format == format:
        document, was = parse_json(Path(layout.name), source.text), _read(layout.name, source)
    elif source:
        feedback.warn(
            f"{layout.name}: in another format, only what Trundle reads of it is written; keep "
            "this file for its other keys, its other vehicle types and what was left out"
        )
    try:
        document = _WRITERS[format](layout, was, document)
        text = json.dumps(document, indent=1, allow_nan=False) + "\n"
    except ValueError:
        raise TrundleError(f"{layout.name}: holds a value that is not a number") from None
    # An edit may have put in a value that no reader takes, and the old file must then stay.
    vehicle_type = was.source.vehicle_type if was.source else None
    _read(f"{layout.name}, as it would be saved", Source(format, text, 1, vehicle_type))
    return text


def _read(name: str, source: Source) -> LayoutData:
    return layout_of(Path(name), parse_json(Path(name), source.text), source)[0]
