"""Nav2 graphs, as text."""

import json


def graph(points, edges, node_keys=None, **top):
    """`points` are places by id, and `edges` are (start, end, metadata, [more properties])."""

    def feature(kind, coordinates, keys):
        return {"properties": keys, "geometry": {"type": kind, "coordinates": coordinates}}

    def line(start, end, metadata, more=None):
        keys = {"id": 1, "startid": start, "endid": end, "metadata": metadata} | (more or {})
        return feature("MultiLineString", [[9, 9]], keys)

    features = [line(*edge) for edge in edges]
    features += [
        feature("Point", place, {"id": name} | (node_keys or {}).get(name, {}))
        for name, place in points.items()
    ]
    return json.dumps({"type": "FeatureCollection", "features": features, **top})
