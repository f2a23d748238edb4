"""Occupancy maps to test with, and the paths that people plan on them."""

import heapq
import math
import random

import numpy as np
from PIL import Image
from scipy import ndimage

from trundle_host.model.route import Node

RECTANGLE = (
    "robot.footprint_front_m=0.45",
    "robot.footprint_back_m=0.45",
    "robot.footprint_width_m=0.6",
)
KEYS = {"negate": 0, "occupied_thresh": 0.65, "free_thresh": 0.196}


def write_map(folder, pixels, image="map.pgm", **keys):
    """`pixels` has its top row first. A key of None is left out."""
    Image.fromarray(pixels).save(folder / image)
    keys = {"image": image, "resolution": 0.05, "origin": [0, 0, 0]} | KEYS | keys
    lines = [f"{key}: {value}\n" for key, value in keys.items() if value is not None]
    (folder / "map.yaml").write_text("".join(lines))
    return folder / "map.yaml"


def room(width_m, height_m, *boxes):
    """The pixels at 5 cm. A box is left, bottom, right and top, in metres."""
    pixels = np.full((round(height_m * 20), round(width_m * 20)), 254, np.uint8)
    for box in boxes:
        left, bottom, right, top = (round(side * 20) for side in box)
        pixels[bottom:top, left:right] = 0
    return pixels[::-1].copy()


def grid_paths(floor, inflation_m, count, seed=0):
    """Seeded A* paths over eight neighbours, as a grid planner gives them."""
    cells_m = ndimage.distance_transform_edt(np.pad(~floor.blocked, 1))[1:-1, 1:-1]
    regions, _ = ndimage.label(cells_m * floor.resolution_m > inflation_m)
    free = regions == np.bincount(regions.ravel())[1:].argmax() + 1
    cells, choose = [(int(r), int(c)) for r, c in np.argwhere(free)], random.Random(seed)
    for _ in range(count):
        way = np.array(_a_star(set(cells), *choose.sample(cells, 2))) + 0.5
        places = floor.from_grid(way[:, 1] + 1j * way[:, 0]).round(6)
        yield [Node(float(place.real), float(place.imag)) for place in places]


def _a_star(free, start, goal):
    steps = [(r, c, math.hypot(r, c)) for r in (-1, 0, 1) for c in (-1, 0, 1) if r or c]
    came_from, waiting = {}, [(0.0, 0.0, start, None)]
    while goal not in came_from:
        _, cost, cell, before = heapq.heappop(waiting)
        if cell in came_from:
            continue
        came_from[cell] = before
        for rows, columns, length in steps:
            near = cell[0] + rows, cell[1] + columns
            if near in free and near not in came_from:
                heapq.heappush(
                    waiting, (cost + length + math.dist(near, goal), cost + length, near, cell)
                )
    way = [goal]
    while way[-1] != start:
        way.append(came_from[way[-1]])
    return way[::-1]
