"""`trundle flash` against a heap that is too small, on MicroPython for unix."""

import shutil
import subprocess
from pathlib import Path

import pytest

from support.links import HOME
from support.repl import unix_program
from trundle import stored
from trundle_host.board.deploy.bundle import MAIN, load_board
from trundle_host.board.deploy.cautions import cautions
from trundle_host.board.deploy.heap import PROGRAM_BYTES, SPARE_BYTES, fit_rings, start_on
from trundle_host.client import connect
from trundle_host.errors import TrundleError
from trundle_host.runtimes.cpython import InProcess
from trundle_host.settings import load_settings
from trundle_host.settings.sources import config_file, firmware_dir

BOARD = Path(__file__).parents[1] / "firmware/scripts/bare_board.py"


@pytest.fixture(scope="module")
def fit(tmp_path_factory):
    """Fits settings to a heap in which the usual ones would leave so many bytes."""
    folder = tmp_path_factory.mktemp("heap")
    shutil.copy(BOARD, folder / "trundle_board.py")

    def start(settings, taken_bytes=0):
        def execute(script):
            command = [unix_program(), "-c", f"taken = bytearray({taken_bytes})\n{script}"]
            options = {"cwd": folder, "env": {"MICROPYPATH": f":{firmware_dir()}"}, "timeout": 60}
            return subprocess.check_output(command, text=True, **options)

        (folder / "trundle.cfg").write_bytes(config_file(settings))
        return start_on(execute, str(firmware_dir() / MAIN))

    usual_bytes = start(load_settings()).free_bytes

    def run(leaving_bytes, *overrides):
        settings = load_settings(None, overrides)
        fit_rings(lambda tried: start(tried, usual_bytes - leaving_bytes), settings, "PORT")
        config = stored.load(str(folder / "trundle.cfg")).config
        return config.recent_poses, config.trail_bytes, config.queue_nodes

    return run


def test_rings_are_halved_only_as_far_as_they_must_be(fit):
    assert fit(100_000) == (512, 16_384, 32)
    poses, trail_bytes, nodes = fit(SPARE_BYTES - 2000)
    assert 64 <= poses < 512 and (trail_bytes, nodes) == (32 * poses, 32)


def test_a_shorter_history_makes_room_for_a_program(fit):
    assert fit(PROGRAM_BYTES - 2000) == (256, 8192, 32)


def test_the_queue_is_shortened_last(fit):
    assert fit(-5000, "history.recent_poses=512", "history.trail_bytes=16384")[2] in (8, 16)


@pytest.mark.soak
def test_a_size_that_the_user_gave_is_kept(fit):
    poses, trail_bytes, _ = fit(SPARE_BYTES - 1000, "history.recent_poses=512")
    assert poses == 512 and trail_bytes < 16_384


@pytest.mark.soak
def test_rings_that_the_user_made_too_large_are_refused_with_the_figures(fit):
    words = r"recent_poses = 20000, history.trail_bytes = 2048.* needs 392 KB, .* at most 1\d\d KB"
    with pytest.raises(TrundleError, match=words):
        fit(100_000, "history.recent_poses=20000")


def test_a_heap_that_cannot_hold_the_code_is_refused(fit):
    with pytest.raises(TrundleError, match=r"does not fit: of a heap of \d+ KB it runs out"):
        fit(-125_000)


def test_another_cause_is_not_blamed_on_memory(fit):
    with pytest.raises(TrundleError, match=r"does not start: ValueError.*no such baud rate"):
        fit(100_000, "motor.baud=57600")


def test_a_run_keeps_the_smaller_rings_unless_it_asks_for_others():
    runtime = InProcess(load_settings(None, ["history.recent_poses=128"]), HOME)
    runtime.real_robot = True
    for overrides, poses in (([], 128), (["history.recent_poses=512"], 512), ([], 128)):
        with connect(runtime, load_settings(None, overrides)) as robot:
            assert robot.config.recent_poses == poses


@pytest.mark.parametrize(
    ("board", "overrides", "words"),
    [
        ("pico", [], None),
        ("esp32", ["motor.driver=zlac8015d"], None),
        ("pico", ["motor.driver=hoverboard", "limits.speed_m_s=1.2"], "0.8 s, not the 0.1 s"),
        ("pico", ["motor.driver=hoverboard", "limits.speed_m_s=1.2"], "0.96 m at 1.2 m/s"),
        ("pico", ["motor.driver=roboclaw", "safety.motor_timeout_s=0.05"], "drives on for 0.1 s"),
        ("pico", ["motor.driver=roboclaw", "motor.baud=38400"], "fills 76% of a tick"),
        ("esp32", ["loop.rate_hz=200"], "logs will have holes"),
    ],
)
def test_flash_says_what_the_hardware_cannot_promise(board, overrides, words):
    said = cautions(load_board(board), load_settings(None, overrides))
    assert [words in text for text in said] == [True] * bool(words)


def test_a_board_file_without_the_gyros_pins_is_named(cli, tmp_path):
    path = tmp_path / "mine.py"
    path.write_text(
        "from trundle.hardware.rp2 import Rp2Board\n"
        "class Board(Rp2Board): motor_uart, motor_tx, motor_rx = 0, 0, 1\n"
    )
    line = cli("flash", "--board", path, "--set", "gyro.driver=mpu6050").refusal()
    assert "a mpu6050 needs gyro_sda, gyro_scl" in line
