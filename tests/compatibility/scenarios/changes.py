"""Routes that change while they are driven, and hosts that come and go."""

import random

from compatibility.recording import HOME
from compatibility.scenarios.robots import BRISK
from support.links import Lossy, small_board
from trundle_host.client import Node, connect


def replaced(run):
    log = run.folder / "run.mcap"
    with run.connect(*BRISK, log=log) as robot:
        robot.follow([Node(0, 0, "A"), Node(1, 0, "B"), Node(2.5, 0, "C"), Node(2.5, 2, "D")])
        run.watch(robot, 1)
        run.attempt(robot.replace, "A", [(0, 1)])
        run.attempt(robot.replace, "Z", [])
        robot.replace("C", [Node(2.5, -1, "E"), Node(3, -1, "F")])
        run.watch(robot, 1)
        robot.replace(3, [])
        run.finish(robot)
        robot.extend([Node(2.5, -1.5, "G"), Node(4, -1.5, "H")])
        run.watch(robot, 1.5)
        robot.cancel()
        run.finish(robot)
        run.attempt(robot.extend, [(5, 5)])
    run.cli("check", log, "--json")
    run.cli("inspect", log, "--json")


def rerouted(run):
    """A planner that sends a new path again and again, at whatever speed the robot has."""
    chance = random.Random(1)
    log = run.folder / "run.mcap"
    with run.connect(*BRISK, log=log) as robot:
        for turn in range(14):
            x_m, y_m, _ = robot.state.pose
            aside_m = chance.uniform(-1, 1)
            ahead_m = -1 if turn == 9 else chance.choice([0.2, 1, 2])
            path = [(x_m, y_m), (x_m + ahead_m, y_m + aside_m / 5), (x_m + 3, y_m + aside_m)]
            run.attempt(robot.reroute, path, simplify_m=0.05 if turn % 4 == 3 else None)
            run.watch(robot, chance.choice([0.1, 0.5, 1.2]))
            if turn in (5, 6):
                (robot.pause if turn == 5 else robot.resume)()
        run.finish(robot)
    run.cli("check", log, "--json")
    run.cli("inspect", log, "--json")


def limited(run):
    with run.connect(*BRISK) as robot:
        run.attempt(robot.limit_acceleration, 9)
        robot.limit_acceleration(0.8, 0.7, 0.4)
        robot.follow([(0, 0), (2, 0), (2, 2)])
        run.watch(robot, 1.2)
        run.attempt(robot.limit_acceleration)
        robot.limit_speed(0.3)
        run.watch(robot, 1)
        robot.pause()
        robot.wait_for_rest()
        robot.limit_acceleration(None, 1)
        robot.limit_speed(None)
        robot.resume()
        run.finish(robot)


def taken_over(run):
    """The second host reads the route from the board, and the third starts a fresh core."""
    board = small_board(*BRISK, "loop.queue_nodes=8")
    cable = Lossy(board)
    first = connect(cable, start=HOME)
    first.follow([Node(n * 0.4, n % 2 * 0.1, f"n{n}", wait_s=0.1 * (n == 4)) for n in range(7)])
    run.watch(first, 1.2)
    cable.cut = "up and down"
    run.attempt(first.sleep, 6)
    with connect(board, take_over=False) as second:
        run.watch(second, 0.1)
        run.attempt(second.resume)
        second.clear()
        second.resume()
        second.extend([(3, 0)])
        run.finish(second)
    with run.connect(*BRISK, "limits.speed_m_s=0.5", on=board, start=None) as third:
        third.follow([(3, 0), (4, 0)])
        run.watch(third, 1)


def reconnected(run):
    """The link loses frames, is cut and comes back. Then the board is reset."""
    board = small_board(*BRISK, "loop.queue_nodes=4")
    cable = Lossy(board, share=0.05)
    with connect(cable, start=HOME, log=run.folder / "run.mcap") as robot:
        robot.follow([(n * 0.3, n % 2 * 0.05) for n in range(10)])
        run.watch(robot, 1)
        cable.cut = "up and down"
        run.attempt(robot.sleep, 6)
        cable.cut = ""
        run.watch(robot, 0.2)
        robot.clear()
        robot.resume()
        run.finish(robot)
        robot.pause()
        board.reset()
        run.attempt(robot.sleep, 1)
        run.attempt(robot.follow, [(3, 0)])
        robot.set_pose(HOME)
        robot.follow([(0, 0), (0.3, 0)])
        run.watch(robot, 0.3)
        robot.resume()
        run.finish(robot)
        run.see(robot.health)
    run.cli("inspect", run.folder / "run.mcap", "--json")


SCENARIOS = [replaced, rerouted, limited, taken_over, reconnected]
