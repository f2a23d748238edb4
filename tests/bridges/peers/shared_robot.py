"""One served robot takes its fixes from this ROS program, and its orders from MQTT.

Its arguments are a folder for the logs and the ROS node's own. It prints what it saw as JSON.
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from subprocess import DEVNULL, PIPE

import rclpy
from ros_peer import Peer, grid_path, place, stamped_pose

from support.masters import OpenTcs
from support.peers import trundle_process
from support.vda5050 import act, at, order, status
from trundle_host.bridges.vda5050.fleet import local_broker
from trundle_host.client import connect
from trundle_host.settings.sources import EXAMPLES

PATIENT = [f"--set=safety.{name}_s=2" for name in ("host_timeout", "motor_timeout", "overrun")]
logs, *ros_arguments = sys.argv[1:]
seen = {}


def while_localising(job):
    """The master waits in a thread of its own, since the fixes must go on."""
    running = threads.submit(job)
    peer.until(running.done)
    running.result()


with ExitStack() as stack:
    # In its namespace this program is root, and there is no other user for Mosquitto to become.
    broker, _ = stack.enter_context(local_broker(config="allow_anonymous true\nuser root"))
    serve = "serve", "--on", "cpython", "--logs", logs, *PATIENT
    address = stack.enter_context(trundle_process(*serve, stdout=PIPE)).stdout.readline().strip()
    stack.enter_context(trundle_process("ros2", "--on", address, *ros_arguments, stdout=DEVNULL))
    rclpy.init()
    peer = Peer()
    peer.initial.publish(stamped_pose(0, 0.05, 0))  # The fixes have this error to correct.
    peer.until(lambda: place(peer.poses[-1])[1] > 0.04)
    peer.localising = True

    vehicle = "vda5050", "--on", address, "--broker", broker, "--manufacturer=acme", "--serial=1"
    actions = "--actions", EXAMPLES / "actions.py"
    stack.enter_context(trundle_process(*vehicle, *actions, stdout=DEVNULL))
    master = stack.enter_context(OpenTcs(broker.port))
    threads = stack.enter_context(ThreadPoolExecutor(1))
    while_localising(lambda: master.until(lambda state: True))

    dock, pick = act("finePositioning"), act("pick", loadId="box")
    master.submit(order([(0, 0), at(1, 0, [dock, pick]), (1, 0.5)], deviation=0.1))
    peer.until(lambda: peer.speed > 0.1)
    peer.path.publish(grid_path((0, 0), (-1, 0)))
    seen["path_meanwhile"] = peer.complaint("path", lambda: None)
    while_localising(lambda: master.until(lambda state: status(state, pick) == "RUNNING"))
    with connect(address, take_over=False) as watcher:
        seen["dock"] = watcher.state.dock
    seen["picked_at"] = place(peer.odom[-1])
    while_localising(lambda: master.until(lambda state: master.has_ended(state, "o")))
    seen["ended_at"] = place(peer.odom[-1])
    seen["actions"] = [status(master.state, each) for each in (dock, pick)]
    seen["errors"] = master.state["errors"]

    peer.wait(0.3)
    peer.path.publish(grid_path(place(peer.poses[-1]), (1, 0.8)))
    peer.until(lambda: place(peer.odom[-1])[1] > 0.75)
    while_localising(lambda: master.until(lambda state: state["operatingMode"] == "MANUAL"))

print(json.dumps(seen))
