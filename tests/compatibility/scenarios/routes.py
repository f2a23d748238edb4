"""Routes that are driven as they were given."""

import cmath
import json
import math
import random

from compatibility.scenarios.robots import BRISK, GYRO, LOCALISER, RECTANGLE
from support.floors import room, write_map
from trundle_host.client import Edge, Node, Pose
from trundle_host.files.readers.maps import read_map


def tour(run, on="cpython"):
    """At the default rate and limits, with each kind of corner, fixes and a gyro."""
    flaws = (*GYRO, *LOCALISER, "limits.jerk_m_s3=5", "sim.diameter_left_m=0.1005")
    with run.connect(*flaws, on=on) as robot:
        run.watch(robot, 1)
        robot.follow(
            [
                Node(0, 0, "start"),
                Node(1, 0, "arc"),
                Node(1, 0.8, "chord", radius_m=1, fallback="chord"),
                Node(1.6, 1.2, "stop", wait_s=0.2, edge=Edge(speed_m_s=0.4)),
                Node(1.3, 1.2, "goal", heading_deg=30, edge=Edge(reverse=True)),
            ]
        )
        run.watch(robot, 1.5)
        robot.protective_stop()
        run.watch(robot, 0.5)
        robot.resume()
        run.finish(robot)
        robot.jog(0.1, 0.3)
        run.watch(robot, 0.2)
        robot.emergency_stop()
        run.watch(robot, 0.3)


def corners(run):
    log = run.folder / "run.mcap"
    narrow = Edge(clearance_m=0.26)
    with run.connect(*BRISK, log=log) as robot:
        robot.follow(
            [
                Node(0, 0, "A"),
                Node(0.5, 0, "straight"),
                Node(1.5, 0, "shrunk", radius_m=3),
                Node(1.5, 1, "stopped", radius_m=3, fallback="stop"),
                Node(2.5, 1, "chord", radius_m=3, fallback="chord"),
                Node(2.5, 2, "narrow", edge=narrow),
                Node(3.2, 2, "narrow chord", fallback="chord", edge=narrow),
                Node(3.2, 2.7, "sharp", radius_m=0),
                Node(3.7, 2.7, "back"),
                Node(3.2, 2.7, "facing", heading_deg=-90, tolerance_m=0.02),
                Node(3.2, 2.2, "goal"),
            ]
        )
        run.finish(robot)
    run.cli("check", log, "--json")
    run.cli("inspect", log, "--json")
    run.cli("replay", log, "--on", "cpython")


def holds_and_waits(run):
    with run.connect(*BRISK) as robot:
        nodes = [Node(0, 0, wait_s=0.2), Node(0.4, 0, "hold", hold=True), Node(0.8, 0, wait_s=1.5)]
        robot.follow([*nodes, Node(0.8, 0.4, hold=True, heading_deg=0), (1.2, 0.4)], go=False)
        for call in (robot.resume, robot.pause, robot.resume, robot.pause, robot.resume):
            run.watch(robot, 1.7)
            run.attempt(call)
        run.watch(robot, 6)
        run.attempt(robot.resume)
        run.finish(robot)


def reverse_edges(run):
    back = Edge(reverse=True)
    with run.connect(*BRISK, "limits.jerk_m_s3=10") as robot:
        nodes = [(0, 0), Node(-1, 0, edge=back), Node(-1, 1, edge=back), (-1, 0.5)]
        robot.follow([*nodes, Node(-0.5, 0.5, turn_on_spot=False), Pose(-0.5, 1, math.pi)])
        run.finish(robot)


def streamed(run):
    """Far more nodes than the board holds, far from the map's origin."""
    east_m, north_m = 400_000, 5_000_000
    wave = [(east_m + n * 0.04, north_m + 0.3 * math.sin(n / 12)) for n in range(200)]
    log = run.folder / "run.mcap"
    with run.connect(*BRISK, "loop.queue_nodes=8", start=Pose(*wave[0], 0.5), log=log) as robot:
        robot.follow(wave[:120])
        run.watch(robot, 2)
        robot.extend(wave[120:])
        run.finish(robot)
        robot.follow(wave[:100:-1], simplify_m=0.03)
        run.finish(robot)
    run.cli("check", log, "--json")
    run.cli("inspect", log, "--json")


def joined(run):
    """The robot starts beside the route, in the middle of it, and on a closed loop."""
    with run.connect(*BRISK, start=Pose(1.2, 0.05, 0.2)) as robot:
        robot.follow([(0, 0), (1, 0), (2, 0), (2, 0.5)])
        run.finish(robot)
        robot.follow([(1, 1), (3, 1)], join="first")
        run.finish(robot)
        robot.follow([(3, 1), (3.6, 1), (3.6, 1.6), (3, 1)])
        run.finish(robot)
        robot.follow([Pose(3, 1, 1)])
        run.finish(robot)
        robot.follow([(3.3, 1.3)])
        run.finish(robot)


def rectangle(run):
    tight, wide = Edge(clearance_m=0.3), Edge(clearance_m=0.7)
    with run.connect(*BRISK, *RECTANGLE) as robot:
        run.attempt(robot.check, [(0, 0), Node(1, 0, edge=tight), Node(1, 1, edge=tight)])
        run.attempt(robot.follow, [(0, 0), Node(1, 0, edge=Edge(clearance_m=0.1))])
        robot.follow(
            [
                Node(0, 0),
                Node(1.2, 0, edge=wide, free_radius_m=0.6),
                Node(1.2, 1.2, edge=tight, free_radius_m=0.8),
                Node(2.4, 1.2, edge=tight, radius_m=2, fallback="chord", free_radius_m=0.5),
                Node(3.4, 1.5, edge=wide, radius_m=2, fallback="chord"),
                Node(3.4, 2.5, edge=wide, heading_deg=0),
            ]
        )
        run.finish(robot)


def on_a_map(run):
    floor = read_map(write_map(run.folder, room(4, 4, (0, 1.4, 2.4, 4))))
    log = run.folder / "run.mcap"
    with run.connect(*BRISK, *RECTANGLE, start=Pose(0.7, 0.7, 0), floor=floor, log=log) as robot:
        run.attempt(robot.follow, [(0.7, 0.7), (0.7, 3)])
        robot.follow([(0.7, 0.7), Node(3.1, 0.7, radius_m=2), (3.1, 2)])
        run.watch(robot, 1)
        robot.extend([(3.2, 3.2)])
        run.watch(robot, 0.3)
        run.attempt(robot.reroute, [robot.state.pose[:2], (3.2, 0.8), (3.2, 3)])
        run.finish(robot)
    run.cli("check", log, "--json")


def from_a_file(run):
    nodes = [{"id": "A", "x": 0, "y": 0}, {"id": "B", "x": 1, "y": 0, "hold": True}]
    nodes += [{"x": 2, "y": 0, "radius_m": 2, "edge": {"clearance_m": 0.4}}, {"x": 2, "y": 1}]
    route, log = run.folder / "route.json", run.folder / "run.mcap"
    route.write_text(json.dumps({"nodes": nodes}))
    settings = [word for each in BRISK for word in ("--set", each)]
    run.cli("plan", route, *settings, "--json")
    run.cli("sim", route, *settings, "--on", "cpython", "-o", log)
    run.cli("check", log, "--json")
    run.cli("inspect", log, "--json")


def at_random(run):
    """Routes with every key. Most are only checked, which runs the planner and takes no time."""
    chance = random.Random(0)
    for settings in [(), RECTANGLE, (*RECTANGLE, "safety.max_approach_m=0.1")]:
        with run.connect(*BRISK, *settings) as robot:
            for _ in range(25):
                run.attempt(robot.check, _random_route(chance, robot.state.pose))
            for _ in range(4):
                run.attempt(robot.follow, _random_route(chance, robot.state.pose))
                run.watch(robot, 1)
                run.attempt(robot.reroute, _random_route(chance, robot.state.pose))
                run.watch(robot, 1.5)
                robot.cancel()
                robot.wait_for_rest()


def _random_route(chance, pose):
    def some(**choices):
        return {key: chance.choice(each) for key, each in choices.items() if chance.random() < 0.15}

    place, course_rad, nodes = complex(pose.x_m, pose.y_m), pose.heading_rad, []
    for _ in range(chance.randint(1, 6)):
        place += cmath.rect(chance.choice([0, 0.01, 0.2, 0.6, 1.5]), course_rad)
        course_rad += chance.choice([0, 0.3, 1.6, math.pi]) * chance.uniform(-1, 1)
        edge = some(speed_m_s=[0.3], clearance_m=[0.3, 0.6], reverse=[True], turn_on_spot=[False])
        keys = some(radius_m=[0, 0.1, 3], fallback=["stop", "chord"], heading_deg=[0, 100])
        keys |= some(stop=[True], wait_s=[0.1], tolerance_m=[0.05], free_radius_m=[0.6])
        nodes.append(Node(place.real, place.imag, edge=Edge(**edge), **keys))
    return nodes


def repeated_nodes(run):
    """Nodes that share a place merge their keys, and a goal may be too near to drive to."""
    with run.connect(*BRISK) as robot:
        twice = [Node(0.5, 0, wait_s=0.2), Node(0.5, 0, heading_deg=45, wait_s=0.1)]
        robot.follow([(0, 0), (0, 0), *twice, (1, 0), Node(1, 0, stop=True), (1.003, 0.004)])
        run.finish(robot)
        robot.follow([(1, 0.012)])
        run.finish(robot)


SCENARIOS = [
    *(tour, corners, holds_and_waits, reverse_edges, streamed),
    *(joined, rectangle, on_a_map, from_a_file, at_random, repeated_nodes),
]
