"""Each fault: what trips it, how the robot stops, and how it goes on."""

import pytest

from support import judge
from support.rig import HEALTHY, Rig, reverse_encoder
from trundle import codes

ROUTE = [(0, 0), (4, 0), (4, 3)]


def cruising(*settings, seconds=2.5):
    return Rig.driving(ROUTE, *settings).wait(seconds)


def first_fault(rig, seconds):
    rig.until(lambda: rig.core.faults, seconds)
    fault = rig.events["fault"][0].fault
    rig.until(lambda: rig.core.at_rest, 2.5).wait(1)
    assert (rig.core.state, rig.core.v_um_s, rig.core.w_urad_s) == (codes.STATE_FAULT, 0, 0)
    return fault


def fix(rig, off_y_um=0):
    core = rig.core
    rig.send(
        codes.FIX, rig.inputs[-1][0], core.x_um, core.y_um + off_y_um, core.heading_urad, 2**29
    )


@pytest.mark.parametrize(
    ("missing", "fault", "seconds"),
    [
        (codes.HOST_HEARD, codes.FAULT_HOST_SILENT, 0.51),
        (codes.MOTOR_HEARD, codes.FAULT_MOTOR_SILENT, 0.11),
        (codes.COUNTS_VALID, codes.FAULT_MOTOR_SILENT, 0.11),
    ],
)
def test_silence_brakes_along_the_path_and_the_route_survives(missing, fault, seconds):
    rig = cruising(seconds=4.5)
    rig.flags = HEALTHY & ~missing
    assert first_fault(rig, seconds) == fault
    assert judge.path_error_m(rig) < 0.01
    rig.flags = HEALTHY
    assert rig.send(codes.RESUME) == codes.REFUSED_FAULTED
    assert rig.send(codes.CLEAR) == rig.send(codes.RESUME) == codes.ACCEPTED
    judge.assert_within_limits(rig.finish())


def test_silence_at_rest_is_no_fault():
    rig = Rig()
    rig.flags = 0
    assert rig.wait(2).core.faults == 0


def test_missed_counts_are_made_up():
    rig = cruising()
    for tick in range(600):
        rig.flags = HEALTHY if tick % 7 else codes.HOST_HEARD
        rig.tick()
    assert judge.path_error_m(rig.finish()) < 0.01


def test_an_emergency_stop_is_zero_at_once_and_clears_only_when_released():
    rig = cruising()
    rig.flags = HEALTHY | codes.EMERGENCY_PIN
    rig.tick()
    assert (rig.core.left_counts_s, rig.core.right_counts_s) == (0, 0)
    assert rig.wait(1).core.faults == codes.FAULT_EMERGENCY_STOP
    assert rig.send(codes.CLEAR) == codes.REFUSED_STOP_HELD
    rig.flags = HEALTHY
    assert rig.send(codes.CLEAR) == codes.ACCEPTED
    assert rig.wait(1).core.state == codes.STATE_PAUSED


def test_a_robot_that_coasts_after_an_emergency_stop_goes_on_from_where_it_ends():
    rig = cruising("corner.radius_m=2", seconds=3.6)
    rig.send(codes.EMERGENCY_STOP)
    left, right = rig.robot.left, rig.robot.right
    left.forced_m_s, right.forced_m_s = 0.925, 1.075  # round the arc, for 0.6 m
    rig.wait(0.6)
    left.forced_m_s = right.forced_m_s = None
    rig.wait(1)
    assert rig.send(codes.CLEAR) == rig.send(codes.RESUME) == codes.ACCEPTED
    resumed = len(rig.rows)
    assert rig.wait(0.1).core.state == codes.STATE_DRIVING
    assert judge.goal_error(rig.finish())[0] < 0.003
    assert min(row[2] for row in rig.rows[resumed : resumed + 100]) > -0.3, "it turned back"


@pytest.mark.parametrize("seconds", [2.5, 4.9, 5.5])
def test_a_protective_stop_brakes_hard_on_the_path_and_waits_for_resume(seconds):
    rig = cruising("limits.hard_brake_m_s2=2", seconds=seconds)
    speed = rig.rows[-1][1]
    rig.flags = HEALTHY | codes.PROTECTIVE_PIN
    assert rig.wait(speed / 2 + 0.01).core.v_um_s == 0
    assert rig.send(codes.RESUME) == codes.REFUSED_STOP_HELD
    rig.flags = HEALTHY
    assert rig.wait(1).core.state == codes.STATE_PROTECTIVE_STOP
    rig.send(codes.RESUME)
    assert judge.path_error_m(rig.finish()) < 0.01
    assert judge.peaks(rig)["brake"] == pytest.approx(4)


def test_frozen_counts():
    rig = Rig()
    rig.robot.left.frozen = rig.robot.right.frozen = True
    for _ in range(10):
        rig.send(codes.JOG, 300_000, 0)
        rig.wait(0.09)
    assert first_fault(rig, 0.01) == codes.FAULT_ENCODER_FROZEN


def test_one_frozen_encoder_does_not_steer_the_robot_off():
    rig = cruising()
    rig.robot.left.frozen = True
    assert first_fault(rig, 0.25) == codes.FAULT_ENCODER_FROZEN
    judge.assert_within_limits(rig)


def test_a_reversed_encoder():
    rig = Rig.driving(ROUTE)
    reverse_encoder(rig.robot.right)
    assert first_fault(rig, 2) == codes.FAULT_ENCODER_REVERSED
    assert abs(judge.track(rig)).max() < 0.15


def test_a_jump_in_the_counts_does_not_move_the_pose():
    rig = cruising()
    rig.robot.left.sensed_counts += 100_000
    assert first_fault(rig, 0.02) == codes.FAULT_ENCODER_JUMP
    assert rig.core.x_um / 1e6 == pytest.approx(rig.robot.x_m, abs=0.02)


def test_wheels_that_move_with_no_command():
    rig = Rig()
    rig.robot.left.forced_m_s = rig.robot.right.forced_m_s = 0.3
    assert first_fault(rig, 0.25) == codes.FAULT_UNCOMMANDED_MOTION


def test_wheels_that_are_quicker_than_their_stated_lag_are_not_taken_for_frozen():
    rig = Rig("robot.motor_lag_s=0.3", "limits.accel_m_s2=2", "limits.brake_m_s2=3")
    for ticks in range(20, 40):
        for _ in range(ticks):
            rig.tick((codes.JOG, 400_000, 0))
        rig.tick((codes.JOG, 0, 0))
        rig.wait(1.5)
    assert rig.robot.x_m > 1 and not rig.core.faults


def test_a_small_push_does_not_become_a_fault_when_the_robot_sets_off():
    rig = Rig()
    for wheel in (rig.robot.left, rig.robot.right):
        wheel.sensed_counts += 0.019 / wheel.metres_per_count
        rig.wait(0.2)
        wheel.sensed_counts += 0.019 / wheel.metres_per_count
    rig.wait(1).follow([(0, 0), (2, 0)])
    assert not rig.wait(1).core.faults


@pytest.mark.parametrize(
    ("settings", "off_um", "fault"),
    [
        ((), 200_000, codes.FAULT_PATH_ERROR),
        (("corner.clearance_m=0.3",), 120_000, codes.FAULT_CLEARANCE),
    ],
)
def test_leaving_the_path_stops_the_robot_until_a_person_lets_it_go_on(settings, off_um, fault):
    rig = cruising(*settings, "safety.max_blind_m=20", seconds=0.3)
    rig.robot.y_m += off_um / 1e6
    fix(rig, off_um)
    assert first_fault(rig, 0.03) == fault
    assert rig.send(codes.CLEAR) == rig.send(codes.RESUME) == codes.ACCEPTED
    assert judge.goal_error(rig.finish())[0] < 0.003


def test_position_is_lost_only_once_fixes_are_in_use():
    assert Rig.driving(ROUTE, "safety.max_blind_m=1").finish().core.faults == 0
    rig = cruising("safety.max_blind_m=1", seconds=0.2)
    fix(rig)
    assert first_fault(rig, 2.2) == codes.FAULT_POSITION_LOST


@pytest.mark.parametrize("make", [cruising, Rig])
def test_a_run_of_outliers_that_agree(make):
    rig = make()
    for _ in range(5):
        fix(rig.wait(0.1), 1_000_000)
    assert first_fault(rig, 0.11) == codes.FAULT_FIX_OUTLIERS


def test_an_overrun():
    rig = cruising()
    rig.tick(dt_us=150_000)
    assert first_fault(rig, 0.02) == codes.FAULT_OVERRUN


@pytest.mark.parametrize(
    "command", [(0,), (99, 1), (codes.PAUSE, 1), (codes.NODE, 0), (codes.BEGIN,)]
)
def test_a_malformed_command_is_refused(command):
    assert Rig().send(*command) == codes.REFUSED_MALFORMED
