"""Imitations of two fleet managers give a served robot orders through Mosquitto."""

import math
from contextlib import ExitStack
from itertools import cycle, islice
from subprocess import DEVNULL, PIPE

import pytest

from support.masters import Isaac, OpenTcs
from support.peers import require_peer, trundle_process
from support.vda5050 import error_types
from trundle_host.bridges.vda5050.fleet import find_mosquitto, local_broker
from trundle_host.client import connect
from trundle_host.settings.sources import EXAMPLES

EVENTS = ("refusal", "startCharging", "cancel", "fault", "plain", "stopCharging", "plain")
# A busy machine must not look like a board in trouble.
PATIENT = [f"--set=safety.{name}_s=2" for name in ("host_timeout", "motor_timeout", "overrun")]


@pytest.mark.timeout(900)
@pytest.mark.parametrize("orders", [5, pytest.param(50, marks=pytest.mark.soak)])
@pytest.mark.parametrize("kind", [OpenTcs, Isaac])
@pytest.mark.ci
def test_no_refusal_cancel_fault_or_restart_deadlocks_or_floods(kind, orders, tmp_path):
    require_peer(find_mosquitto(), "Mosquitto is not installed")
    events = [*islice(cycle(EVENTS), orders)]
    events[events.index("plain", orders // 2)] = "restart"
    with ExitStack() as stack:
        broker, server = stack.enter_context(local_broker())
        serve = "serve", "--on", "cpython", "--logs", tmp_path, *PATIENT
        address = (
            stack.enter_context(trundle_process(*serve, stdout=PIPE)).stdout.readline().strip()
        )
        vehicle = (
            "vda5050",
            "--on",
            address,
            "--broker",
            broker,
            "--manufacturer=acme",
            "--serial=1",
        )
        stack.enter_context(
            trundle_process(*vehicle, "--actions", EXAMPLES / "actions.py", stdout=DEVNULL)
        )
        bystander = stack.enter_context(connect(address, take_over=False))
        master = stack.enter_context(kind(broker.port))
        master.until(lambda state: True)

        for event in events:
            x_m = master.pose[0]
            if event == "refusal":
                master.start([(x_m + 0.1, 0)], "dance")
                master.give_up()
                assert master.pose[0] == pytest.approx(x_m, abs=0.001)
            elif event in ("cancel", "fault"):
                master.start([(x_m + 20, 0)])
                master.until(lambda state: state["driving"])
                if event == "fault":
                    bystander.emergency_stop()
                    master.until(lambda state: "emergencyStop" in error_types(state))
                master.instant("cancelOrder")
                if event == "fault":
                    master.instant("clearFaults")
                    master.instant("stopPause")
                assert master.pose[0] < x_m + 3 and not master.state["nodeStates"]
            else:
                master.start([(x_m + 0.05, 0), (x_m + 0.1, 0)], event if "Charg" in event else None)
                if event == "restart":
                    server.kill()
                    server.wait()
                    stack.enter_context(local_broker(broker.port))
                master.finish()
                assert math.dist(master.pose[:2], (x_m + 0.1, 0)) < 0.01
                assert master.state["errors"] == []
                if "Charg" in event:
                    assert master.state["batteryState"]["charging"] == (event == "startCharging")
    most = master.most_states_in_a_second
    print(f"{master.sent} messages, {len(master.heard_s)} states, at most {most} in a second")
    assert most <= 25 and master.sent <= 8 * orders
