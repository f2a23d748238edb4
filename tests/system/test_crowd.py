"""Whatever many threads and clients ask: stops hold, routes are whole, refusals change nothing."""

import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis.stateful import run_state_machine_as_test

from support import crowd
from support.links import Lossy
from support.served import serving
from trundle import codes
from trundle_host.client import connect
from trundle_host.client.remote import service_link
from trundle_host.owner import commands, link


class ThroughAService(crowd.Crowd):
    """Three clients at once. The first gives most of the routes."""

    def __init__(self):
        super().__init__()
        self._stack = ExitStack()
        logs = Path(self._stack.enter_context(tempfile.TemporaryDirectory()))
        self._served = self._stack.enter_context(serving(logs, Lossy(self.board, 0.02)))
        self.robots = [connect(self._served.on, take_over=False) for _ in range(3)]

    def let_time_pass(self):
        time.sleep(0.0005)

    def lose_link(self, who, ticks, fatal):
        self.cuts.clear()  # the service knows the whole route, whoever dies
        backend = self.robots[who].backend
        if fatal:
            backend.close()
            self.robots[who] = connect(self._served.on, take_over=False)
        elif transport := backend.transport:
            with backend.lock:
                if backend.transport is transport:
                    transport.socket.shutdown(2)
        self.run_for(ticks)

    def disconnect(self):
        for robot in self.robots:
            robot.backend.close()
        self._stack.close()


@pytest.fixture(autouse=True)
def hurry(monkeypatch):
    """The simulation is some forty times as fast as life."""
    monkeypatch.setattr(link, "RETRY_S", 0.002)
    monkeypatch.setattr(service_link, "heartbeat_s", lambda config: 0.004)
    crowd.tally.clear()


def play(machine, runs):
    chosen = settings(
        max_examples=runs,
        stateful_step_count=40,
        phases=[Phase.generate],  # threads never go the same way twice, so nothing can shrink
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(machine, settings=chosen)


@pytest.mark.parametrize("machine", [crowd.OnAPort, ThroughAService])
@pytest.mark.parametrize("runs", [5, pytest.param(300, marks=pytest.mark.soak)])
def test_stops_hold_routes_are_whole_and_refusals_change_nothing(machine, runs):
    play(machine, runs)
    print(dict(crowd.tally))
    kinds = ("moving ticks", "refused calls", "stops", "kills", "reconnections")
    assert all(crowd.tally[kind] for kind in kinds), crowd.tally


def test_it_notices_a_pause_that_does_not_hold(monkeypatch):
    def pause(self):
        self._stop("the pause", codes.PAUSE)

    monkeypatch.setattr(commands.RobotCommands, "pause", pause)
    machine = crowd.OnAPort()
    machine.stop(0, "pause", 12)
    machine.follow(0, 3, 12, twice=False, bad=False)
    with pytest.raises(AssertionError, match="moves after an acknowledged pause"):
        machine.teardown()
