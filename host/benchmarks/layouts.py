"""How long a layout of 100,000 nodes takes to load, and to find a way through."""

import json
import tempfile
import time
from pathlib import Path
from typing import Any

from trundle_host.layouts import read_layout

COLUMNS, ROWS = 400, 250


def grid() -> tuple[list[tuple[int, float, float]], list[tuple[int, int]]]:
    """Nodes 1.5 m apart, and an edge each way between neighbours."""
    count = COLUMNS * ROWS
    nodes = [(at, at % COLUMNS * 1.5, at // COLUMNS * 1.5) for at in range(count)]
    pairs = [(at, at + 1) for at in range(count) if (at + 1) % COLUMNS]
    pairs += [(at, at + COLUMNS) for at in range(count - COLUMNS)]
    return nodes, pairs + [(b, a) for a, b in pairs]


def geojson() -> dict[str, Any]:
    nodes, edges = grid()
    points = [
        {"properties": {"id": at}, "geometry": {"type": "Point", "coordinates": [x, y]}}
        for at, x, y in nodes
    ]
    lines = [
        {"properties": {"id": at, "startid": a, "endid": b}, "geometry": {"type": "LineString"}}
        for at, (a, b) in enumerate(edges, len(nodes))
    ]
    return {"type": "FeatureCollection", "features": points + lines}


def lif() -> dict[str, Any]:
    """LIF is wordier, so only 300,000 of the edges fit the limit on a file's size."""
    nodes, edges = grid()
    own = {"vehicleTypeId": "a"}
    part = {
        "nodes": [
            {
                "nodeId": str(at),
                "nodePosition": {"x": x, "y": y},
                "vehicleTypeNodeProperties": [own],
            }
            for at, x, y in nodes
        ],
        "edges": [
            {"edgeId": str(at), "startNodeId": str(a), "endNodeId": str(b)}
            | {"vehicleTypeEdgeProperties": [own | {"rotationAllowed": True}]}
            for at, (a, b) in enumerate(edges[:300_000])
        ],
    }
    return {"layouts": [part]}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for make in (geojson, lif):
            path = Path(folder) / f"{make.__name__}.json"
            path.write_text(json.dumps(make(), separators=(",", ":")))
            began_s = time.process_time()
            layout = read_layout(path)
            loaded_s = time.process_time()
            layout.way(0, COLUMNS * ROWS - 1)
            way_s = time.process_time() - loaded_s
            print(
                f"{path.stem}: {len(layout.edges):,} edges, {path.stat().st_size / 1e6:.0f} MB: "
                f"loads in {loaded_s - began_s:.1f} s, a way in {way_s:.1f} s"
            )


if __name__ == "__main__":
    main()
