"""The end of a shift: the robot docks in the aisle that it faces, is disturbed, and leaves."""

import cmath
from contextlib import suppress

from support.shifts.site import TICK_S
from support.shifts.warehouse import aisle_ahead
from trundle_host.client import LinkError, Pose, Refused

_MARKER = Pose(0.3, 0, 0)
_WAY_IN_M = 0.9
_LONGEST_S = 20.0


def charge(shift):
    """It does nothing if the robot faces a shelf or a wall."""
    here, chance = shift.referee.here, shift.chance
    if (ahead := aisle_ahead(here, shift.site.body.heading_rad)) is None:
        return
    dock = here + ahead * complex(_WAY_IN_M, chance.uniform(-0.1, 0.1))
    marker = dock + ahead * _MARKER.x_m
    shift.site.board.marker_sensor.marker = Pose(marker.real, marker.imag, cmath.phase(ahead))
    shift.note("docking")
    shift.referee.on_docking(dock, ahead)
    shift.robot.dock(_MARKER)
    _wait(shift, chance.choice([None, *INCIDENTS]), chance.uniform(0, 4))
    shift.referee.on_docked()
    shift.tally["dockings"] += 1

    if chance.random() < 0.3:
        shift.take_over(shift.settings)
    shift.note("undocking")
    shift.robot.undock(_WAY_IN_M / 2)
    _wait(shift)
    shift.referee.on_undocked(_WAY_IN_M / 2)


def _wait(shift, incident=None, due_s=0.0):
    free_s = 0.0
    while (state := shift.robot.state).activity != "arrived":
        assert not state.faults, f"a fault that nothing has caused: {state.faults}"
        assert free_s < _LONGEST_S, f"it does not arrive: {state}"
        if incident and free_s >= due_s:
            shift.note(incident.__name__)
            shift.tally[incident.__name__] += 1
            incident(shift)
            incident = None
        shift.sleep(TICK_S)
        free_s += TICK_S
    assert shift.robot.wait(1), "it has arrived, but `wait` says that it was cancelled"


def _stand(shift, seconds):
    """Whatever has stopped the robot, it must stay where it is until it is sent on."""
    shift.referee.on_stop()
    shift.sleep(TICK_S)
    shift.come_to_rest()
    shift.sleep(seconds)
    shift.robot.clear()
    shift.sleep(0.2)


def _go_on(shift, may_resume=True):
    shift.referee.on_resume()
    if may_resume and shift.chance.random() < 0.5:
        with suppress(Refused):  # It may have docked meanwhile.
            shift.robot.resume()
    else:
        shift.robot.dock(_MARKER)


def dock_again(shift):
    shift.robot.dock(_MARKER)


def stop_the_docking(shift):
    with shift.site.connect() as other:
        shift.chance.choice([other.pause, other.protective_stop])()
    _stand(shift, shift.chance.choice([0.1, 4]))
    if shift.robot.state.dock == "entering":
        shift.robot.dock(_MARKER)
        shift.sleep(1)
    shift.referee.on_resume()
    shift.robot.resume()


def hide_the_marker(shift):
    sensor = shift.site.board.marker_sensor
    marker, sensor.marker = sensor.marker, None
    shift.sleep(4)
    sensor.marker = marker
    if shift.robot.state.activity != "arrived":
        assert shift.robot.state.faults in (("marker_lost",), ("marker_not_seen",))
        _stand(shift, 0.3)
        _go_on(shift)


def kill_the_service_in_the_dock(shift):
    site = shift.site
    site.after(1, site.kill_service)
    with suppress(LinkError):
        shift.sleep(1)
    shift.tally["services killed"] += 1
    for _ in range(shift.chance.choice([2, 20])):
        site.step()
    site.start_service()
    shift.reconnect()
    shift.come_to_rest()
    _stand(shift, 0.1)
    _go_on(shift)


def reset_the_board_in_the_dock(shift):
    shift.site.after(1, shift.site.reset_board)
    with suppress(LinkError):
        shift.sleep(1)
    shift.tally["boards reset"] += 1
    shift.reconnect()
    _stand(shift, 0.1)
    shift.robot.set_pose(shift.site.body.pose)
    _go_on(shift, may_resume=False)


INCIDENTS = (
    dock_again,
    stop_the_docking,
    hide_the_marker,
    kill_the_service_in_the_dock,
    reset_the_board_in_the_dock,
)
