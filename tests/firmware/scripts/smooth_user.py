"""A user of `trundle.corners`, on any runtime."""

from trundle.corners import smooth


def run(cases):
    found = []
    for points, radius_m, options in cases:
        path = smooth(points, radius_m, **options)
        middle = path.at(path.length_m / 2)
        found.append(
            {
                "corners": [corner.as_json() for corner in path.corners],
                "segments": [segment.__dict__ for segment in path.segments],
                "middle": [middle.x_m, middle.y_m, middle.heading_rad, middle.curvature],
            }
        )
    return found
