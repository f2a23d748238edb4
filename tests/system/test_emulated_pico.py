"""Stock MicroPython on an emulated Pico. These take minutes, and need TRUNDLE_PICO_IMAGE."""

import math
import time
from unittest.mock import patch

import pytest

from support.links import whole
from support.repl import mpremote
from trundle.codes import GYRO_HEARD
from trundle.fixed import wrap_diff
from trundle.status_codes import TIMING_INTERRUPT
from trundle_host.analysis.check import check_log
from trundle_host.analysis.replay.verify import verify
from trundle_host.board.deploy.bundle import bundle, load_board
from trundle_host.cli.verbs.flash import flash_emulated
from trundle_host.client import Health, Node, Pose, connect
from trundle_host.driving.simulation import simulate
from trundle_host.errors import TrundleError
from trundle_host.log import open_log
from trundle_host.runtimes import open_runtime
from trundle_host.runtimes.pico_emu import PicoEmu
from trundle_host.settings import Settings, load_settings

pytestmark = [pytest.mark.soak, pytest.mark.usefixtures("pico_image")]

CORNER = [Node(0, 0), Node(0.35, 0, radius_m=0.25), Node(0.35, 0.35)]


@pytest.mark.parametrize(
    "overrides", [[], ["motor.driver=roboclaw", "motor.baud=38400", "motor.counts_from=controller"]]
)
def test_drives_a_corner_that_replays_on_cpython(overrides, tmp_path):
    settings = load_settings(None, overrides)
    log = tmp_path / "run.mcap"
    with open_runtime("pico-emu", settings) as runtime:
        assert simulate(CORNER, settings, log, on=runtime).arrived
        assert math.dist(runtime.controller.robot.pose[:2], (0.35, 0.35)) < 0.003
    assert check_log(log).passed
    assert whole(log).statuses[-1].words["timing"] == TIMING_INTERRUPT
    assert verify(open_log(log), "cpython").identical


ZLAC = ["motor.driver=zlac8015d", "robot.counts_per_rev=16384", "robot.motor_lag_s=0.08"]
HOVERBOARD = ["motor.driver=hoverboard", "robot.counts_per_rev=90", "robot.motor_lag_s=0.12"]


@pytest.mark.parametrize(
    ("drive", "gyro"), [(ZLAC, "bno085"), (HOVERBOARD, "mpu6050"), (ZLAC, "lsm6dso")]
)
def test_a_drive_and_a_gyro_from_the_bytes_on_their_wires(drive, gyro, tmp_path):
    settings = load_settings(None, [*drive, f"gyro.driver={gyro}"])
    log = tmp_path / "run.mcap"
    with open_runtime("pico-emu", settings) as runtime:
        runtime.pico.chip.run(300_000)  # for the gyro to start
        assert simulate(CORNER, settings, log, on=runtime).arrived
        pose = runtime.controller.robot.pose
    ticks = whole(log).ticks
    assert whole(log).statuses[-1].words["timing"] == TIMING_INTERRUPT
    assert math.dist(pose[:2], (0.35, 0.35)) < 0.025
    # Building the core takes so long that the gyro's driver starts afresh, in 0.25 s.
    assert (ticks["flags"][30:] & GYRO_HEARD != 0).mean() > 0.98
    turned_urad = wrap_diff(int(ticks["gyro_urad"][-1]), int(ticks["gyro_urad"][0]))
    assert turned_urad / 1e6 == pytest.approx(pose.heading_rad, abs=0.005)
    assert verify(open_log(log), "cpython").identical
    tick_us = ticks["tick_us"][2:]  # without the one that built the core
    print(f"{drive[0]}, {gyro}: mean tick {tick_us.mean():.0f} µs, worst {tick_us.max()} µs")


def test_replays_a_unix_log_and_only_ever_says_stop(tmp_path):
    log = tmp_path / "run.mcap"
    simulate(CORNER, Settings(), log, on="unix")
    runtime = open_runtime("pico-emu")
    with patch("trundle_host.analysis.replay.verify.open_runtime", return_value=runtime):
        verdict = verify(open_log(log), "pico-emu")
    assert verdict.identical and verdict.ticks > 200
    assert runtime.controller.speed_frames > 2 and runtime.controller.moving_frames == 0


def test_mpremote_gets_in_while_it_drives():
    runtime = open_runtime("pico-emu")
    controller, chip = runtime.controller, runtime.pico.chip
    settings = load_settings(None, ["safety.host_timeout_s=60"])  # only mpremote can stop it
    robot = connect(runtime, settings, start=Pose(0, 0, 0))
    robot.follow([(0, 0), (50, 0)])
    robot.sleep(0.4)
    assert min(controller.speeds) > 1000
    with runtime.pico.on_port() as port:
        assert mpremote(port, "exec", "print(6 * 7)", timeout_s=300).strip() == "42"
    assert controller.speeds == (0, 0)
    chip.run(4e6)  # longer than the watchdog
    assert chip.resets == 0 and abs(controller.robot.v_m_s) < 0.001


def test_what_follows_ctrl_c_at_once_reaches_the_repl():
    pico = open_runtime("pico-emu").pico
    assert b"raw REPL" in pico.exchange(b"\r\x03\r\x01", 500_000)


def test_the_stop_pins_and_the_watchdog():
    runtime = open_runtime("pico-emu")
    wires, chip = runtime.pico.wires, runtime.pico.chip
    robot = connect(runtime, take_over=False)
    assert (robot.health.reset_cause, robot.state.stop_inputs) == ("power", ())
    wires.protective_stop.release_input()  # a broken wire
    robot.sleep(0.05)
    assert robot.state.activity == "protective_stop"
    wires.emergency_stop.release_input()
    robot.sleep(0.05)
    assert robot.state.faults == ("emergency_stop",)

    hang = "import time, trundle_board\ntrundle_board.Board().start_watchdog()\ntime.sleep(60)"
    with pytest.raises(TrundleError, match="no answer"):
        runtime.pico.execute(hang, timeout_s=5.5)
    assert chip.resets == 1
    assert connect(runtime, take_over=False).health.reset_cause == "watchdog"
    assert runtime.controller.moving_frames == 0


def test_bench_on_a_port_names_a_missing_firmware_and_gives_the_board_back(cli, monkeypatch):
    monkeypatch.setattr("trundle_host.common.raw_repl._PROMPT_S", 300)  # an emulator is slow
    main = b"import time\nwith open('starts', 'a') as file: file.write('x')\ntime.sleep(600)\n"
    pico = PicoEmu(Settings(), Pose(0, 0, 0), {"main.py": main}).pico
    pico.chip.run(1e6)
    with pico.on_port() as port:
        line = cli("bench", "--on", port).refusal()
        time.sleep(1)  # for the port's last bytes to reach the chip
    assert "no module named 'trundle'; run `trundle flash` first" in line
    pico.chip.run(1e6)
    assert pico.chip.files()["starts"] == b"xx"


def test_flash_over_a_program_with_its_watchdog_armed():
    older = (
        b"import machine, time\n"
        b"dog = machine.WDT(timeout=500)\n"
        b"while True: dog.feed(); time.sleep_ms(50)\n"
    )
    runtime = PicoEmu(Settings(), Pose(0, 0, 0), {"main.py": older, "notes.txt": b"mine"})
    chip, controller = runtime.pico.chip, runtime.controller
    chip.run(1e6)
    status = flash_emulated(runtime, load_board("pico"), Settings())
    assert (status.board, Health.of(status).trouble) == ("pico", None)
    assert (chip.resets, Health.of(status).reset_cause) == (1, "soft")  # not the watchdog
    expected = bundle(load_board("pico"), "armv6m", Settings())
    assert chip.files() == {**expected, "main_saved_1.py": older, "notes.txt": b"mine"}
    assert controller.speed_frames > 0 and controller.moving_frames == 0


def test_a_kit_drives_from_encoder_edges_to_pwm_registers(tmp_path):
    with connect("cpython", load_settings(None, ["robot.kit=xrp_beta"])) as robot:
        tuned = [f"{name}={value}" for name, value in robot.tune().items()]
    settings = load_settings(None, ["robot.kit=xrp_beta", *tuned])
    log, corner = tmp_path / "run.mcap", [Node(0, 0), Node(0.12, 0, radius_m=0.1), Node(0.12, 0.12)]
    with open_runtime("pico-emu", settings) as runtime:
        runtime.pico.chip.run(300_000)  # for the gyro to start
        assert simulate(corner, settings, log, on=runtime).arrived
        assert math.dist(runtime.controller.robot.pose[:2], (0.12, 0.12)) < 0.005
        ticks = whole(log).ticks
        assert (ticks["flags"][30:] & GYRO_HEARD != 0).all()  # It starts afresh with a new core.
        assert verify(open_log(log), "cpython").identical
        tick_us = ticks["tick_us"][2:]  # without the one that built the core
        print(f"xrp_beta: mean tick {tick_us.mean():.0f} µs, worst {tick_us.max()} µs")
        assert tick_us.max() < 10_000


def test_ctrl_c_and_a_hang_turn_bare_motors_off():
    settings = load_settings(None, ["robot.kit=xrp_beta", "motor.bridge=two_pwm"])
    with open_runtime("pico-emu", settings) as runtime:
        chip, motors = runtime.pico.chip, runtime.pico.wires.motors

        def seconds_until(is_done, most_s):
            started_s = runtime.now()
            while not is_done():
                assert runtime.now() < started_s + most_s, chip.output[-600:]
                chip.run(500)
            return runtime.now() - started_s

        chip.run(30_000)  # for the first reading of the battery
        robot = connect(runtime, take_over=False)
        assert robot.health.battery_v == pytest.approx(6, abs=0.3)
        robot.jog_duties(0.4, 0.4)
        robot.sleep(0.01)
        assert motors.duties == pytest.approx((-0.4, 0.4), abs=0.001)
        chip.write(b"\x03")
        interrupted_s = seconds_until(lambda: motors.duties == (0, 0), 0.012)

        # At the prompt, a program powers the motors and then hangs.
        seconds_until(lambda: b">>> " in chip.output, 5)
        chip.write(
            b"\x03import time; loop.board.open_bridge('two_pwm').send(4000, 4000); time.sleep(9)\r"
        )
        seconds_until(lambda: motors.duties != (0, 0), 1)
        hung_s = seconds_until(lambda: motors.duties == (0, 0), 0.255)
        assert chip.resets == 1
        print(f"off {interrupted_s:.4f} s after Ctrl-C, and {hung_s:.4f} s after a hang")
