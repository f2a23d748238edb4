"""The tick's interrupt inside stock MicroPython. These are slow, and need TRUNDLE_PICO_IMAGE."""

import math

import numpy as np
import pytest

from support.interrupts import tuned
from support.links import HOME, whole
from trundle.hardware.chips import Rp2040
from trundle.hardware.register_io import TICK_STACK_BYTES
from trundle_host.analysis.replay.verify import verify
from trundle_host.board.deploy.bundle import MAIN, bundle, load_board
from trundle_host.board.deploy.heap import fit_rings, start_on
from trundle_host.client import Node, connect
from trundle_host.driving.simulation import simulate
from trundle_host.log import open_log
from trundle_host.runtimes.pico_emu import PicoEmu
from trundle_host.settings import Settings, load_settings

pytestmark = [pytest.mark.soak, pytest.mark.usefixtures("pico_image")]

BRISK = ["limits.accel_m_s2=1.5", "limits.brake_m_s2=1.5", "limits.lateral_m_s2=1.5"]
CORNER = [Node(0, 0), Node(0.2, 0, radius_m=0.15), Node(0.2, 0.2)]
PICO_W_HAS_LESS_BYTES = 40 * 1024

IMPORTS = """
import gc, time
gc.threshold(16384)
from trundle.program import Program, Stopped
from trundle_board import Board
"""
UNDER_WAY = """
with Program(Board()) as robot:
    robot.set_pose(0, 0, 0)
    robot.follow([(0, 0), (50, 0)])
    time.sleep(0.3)
    print("under way")
"""


def running(main, settings=None, board="pico"):
    """A Pico that has just been powered, with this program as its main.py."""
    settings = settings or Settings()
    files = bundle(load_board(board), "armv6m", settings) | {MAIN: main.encode()}
    return PicoEmu(settings, HOME, files)


def seconds_until(runtime, is_done, most_s, slice_us=200):
    chip, started_s = runtime.pico.chip, runtime.now()
    while not is_done():
        assert runtime.now() < started_s + most_s, bytes(chip.output[-600:])
        chip.run(slice_us)
    return runtime.now() - started_s


def await_text(runtime, text, most_s=15):
    output = runtime.pico.chip.output
    seconds_until(runtime, lambda: text.encode() in output, most_s, 1000)
    runtime.pico.chip.run(5000)
    return output.decode(errors="replace").partition(text)[2]


def test_a_corner_at_1_khz_with_no_overrun_and_no_hole(tmp_path):
    settings = load_settings(None, [*BRISK, "loop.rate_hz=1000", "motor.baud=921600"])
    runtime, log = PicoEmu(settings, HOME), tmp_path / "run.mcap"
    files = runtime.pico.chip.files()
    assert simulate(CORNER, settings, log, on=runtime).arrived
    assert math.dist(runtime.controller.robot.pose[:2], (0.2, 0.2)) < 0.005
    run = whole(log)
    words = run.statuses[-1].words
    assert (words["timing"], words["lost_ticks"], words["overruns"]) == (1, 0, 0)
    jitter_us = abs(np.diff(run.ticks["now_us"]) - 1000).max()
    assert jitter_us <= 10
    assert verify(open_log(log), "cpython").identical
    assert runtime.pico.chip.files() == files  # Nothing has written to the flash.
    tick_us = run.ticks["tick_us"]
    print(f"{len(tick_us)} ticks: mean {tick_us.mean():.0f}, worst {tick_us.max()}, {jitter_us=}")


GARBAGE = """
with Program(Board()) as robot:
    robot.set_pose(0, 0, 0)
    robot.loop.health.jitter_us = 0
    robot.follow([(0, 0), (0.15, 0), (0.15, 0.15)])
    wrong = divisions = 0
    while robot.activity != "arrived":
        litter = [str(each / 7) for each in range(20)]
        for top in range(1000003, 1000103):
            quotient, rest = top // 997, top % 997
            wrong += quotient * 997 + rest != top or not 0 <= rest < 997
            divisions += 2
        if divisions % 4000 == 0:
            time.sleep(0.05)
    print("result", wrong, divisions, robot.loop.health.jitter_us, "end")
"""


def test_a_program_that_makes_garbage_sleeps_and_divides_at_1_khz():
    settings = load_settings(None, [*BRISK, "loop.rate_hz=1000", "motor.baud=921600"])
    runtime = running(IMPORTS + GARBAGE, settings)
    wrong, divisions, jitter_us = map(int, await_text(runtime, "result").split()[:3])
    print(f"{divisions} divisions, jitter {jitter_us} µs")
    assert wrong == 0 and divisions > 5000 and jitter_us <= 10
    assert math.dist(runtime.controller.robot.pose[:2], (0.15, 0.15)) < 0.005


def test_a_stop_pin_acts_within_a_tick_during_collections():
    runtime = running(IMPORTS + UNDER_WAY + "    while True: gc.collect()\n")
    await_text(runtime, "under way")
    assert min(runtime.controller.speeds) > 1000
    runtime.pico.wires.emergency_stop.release_input()
    # A period, the tick itself, and the frame's 14 bytes on the wire.
    seconds_until(runtime, lambda: runtime.controller.speeds == (0, 0), 0.010 + 0.0004 + 0.0013)


ENDINGS = {
    "Ctrl-C": ("    while True: time.sleep(1)\n", "KeyboardInterrupt"),
    "an exception": ("    1 / 0\n", "ZeroDivisionError"),
    "a soft reset": ("    import machine; machine.soft_reset()\n", "soft reboot"),
    "a failed check during a collection": (
        "    robot.core.estimator.history.newest = 1_000_000\n"
        "    for _ in range(20): gc.collect()\n"
        "    robot.step()\n",
        "index out of range",
    ),
    "endless recursion": (
        "    def deeper():\n"
        "        time.sleep_ms(11)\n"
        "        deeper()\n"
        "    try: deeper()\n"
        "    except RuntimeError: robot.step()\n",
        "loop_interrupt.py",
    ),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_however_a_program_ends_the_motors_are_told_to_stop(ending):
    lines, said = ENDINGS[ending]
    runtime = running(IMPORTS + UNDER_WAY + "    time.sleep(0.05)\n" + lines)
    controller, chip = runtime.controller, runtime.pico.chip
    await_text(runtime, "under way")
    assert min(controller.speeds) > 1000
    if ending == "Ctrl-C":
        chip.write(b"\x03")
    # `speeds` are those of the last frame, so the controller's own timeout does not count.
    seconds_until(runtime, lambda: controller.speeds == (0, 0), 2)
    await_text(runtime, said, 3)
    moving_frames = controller.moving_frames
    chip.run(200_000)
    assert controller.moving_frames == moving_frames and chip.resets == 0


def test_the_tick_stays_within_the_stack_that_it_asks_for():
    runtime = PicoEmu(load_settings(None, [*BRISK, "gyro.driver=bno085"]), HOME)
    robot, mcu = connect(runtime, start=HOME), runtime.pico.chip.mcu
    depths, entered_at = [], []

    def sample():
        if mcu.core.ipsr == 16 + 3:  # the timer's interrupt
            entered_at[:] = entered_at or [mcu.core.sp]
            depths.append(entered_at[0] - mcu.core.sp)
        else:
            entered_at.clear()
        alarm.schedule(300 if mcu.core.ipsr or not mcu.core.waiting else 2000)

    alarm = runtime.pico.chip.alarm(sample)
    sample()
    robot.follow([*CORNER, Node(0.3, 0.2, stop=True), Node(0.3, 0.3)])
    while robot.state.activity != "arrived":
        robot.sleep(0.1)
        robot.fix(runtime.known_pose(), robot.now() - 0.01, sigma_m=0.01)
    print(f"the deepest tick took {max(depths)} bytes of the stack")
    assert 500 < max(depths) < TICK_STACK_BYTES - 128
    assert mcu.core.sp > Rp2040.STACK_BOTTOM


def test_a_chip_that_answers_wrongly_is_polled_and_says_so(tmp_path):
    settings = load_settings(None, [*BRISK, "gyro.driver=bno085"])
    runtime = PicoEmu(settings, HOME, bundle(load_board("pico"), "armv6m", settings))
    uart = runtime.pico.chip.mcu.uart[1]
    read = uart.read_uint32
    uart.read_uint32 = lambda offset: 0x12 if offset == 0xFE0 else read(offset)
    runtime.await_firmware()
    runtime.pico.chip.run(300_000)  # for the gyro to start
    with connect(runtime, start=HOME, log=tmp_path / "run.mcap") as robot:
        robot.follow(CORNER)
        robot.wait()
        assert robot.health.timing == "wrong_registers"
    assert math.dist(runtime.controller.robot.pose[:2], (0.2, 0.2)) < 0.005
    run = whole(tmp_path / "run.mcap")
    assert np.diff(run.ticks["now_us"]).max() <= 1.5e6 / settings.loop.rate_hz
    assert run.statuses[-1].words["lost_ticks"] == 0
    # The tick before the run may be late: MicroPython takes over 1 ms to receive the settings.
    assert run.statuses[-1].words["overruns"] <= 1
    assert verify(open_log(tmp_path / "run.mcap"), "cpython").identical
    tick_us = run.ticks["tick_us"][2:]
    print(f"polled: mean tick {tick_us.mean():.0f} µs, worst {tick_us.max()} µs")


SMALL_PROGRAM = """
with Program(Board()) as robot:
    robot.set_pose(0, 0, 0)
    robot.drive([(0, 0), (0.1, 0), (0.1, 0.1)])
    gc.collect()
    print("result", robot.core.config.recent_poses, gc.mem_free(), robot.pose, "end")
"""


@pytest.mark.parametrize("board", ["pico_w", "xrp_beta"])
def test_a_small_program_fits_a_heap_the_size_of_a_pico_ws(board):
    ballast = f"ballast = bytearray({PICO_W_HAS_LESS_BYTES})\n"

    def start_with(settings):
        files = bundle(load_board(board), "armv6m", settings)
        files["trial.py"] = files.pop(MAIN)
        pico = PicoEmu(settings, HOME, files).pico
        return start_on(lambda script: pico.execute(ballast + script), "trial.py")

    overrides = tuned(board) if board == "xrp_beta" else [*BRISK, "gyro.driver=bno085"]
    settings = fit_rings(start_with, load_settings(None, overrides), "the emulator")
    runtime = running(ballast + IMPORTS + SMALL_PROGRAM, settings, board)
    poses, free_bytes = map(int, await_text(runtime, "result").split()[:2])
    print(f"{board}: with {poses} recent poses, {free_bytes} bytes are free")
    assert free_bytes > 4096 and poses == settings.history.recent_poses
    assert math.dist(runtime.controller.robot.pose[:2], (0.1, 0.1)) < 0.005


@pytest.mark.parametrize("layout", range(6))
def test_one_core_after_another_fits_a_heap_the_size_of_a_pico_ws(layout):
    """There is no room for two. A word that a tick has left on the stack must not keep the old."""
    settings = load_settings(None, [*BRISK, "gyro.driver=bno085"])
    main = bundle(load_board("pico_w"), "armv6m", settings)[MAIN].decode()
    ballast = f"ballast = bytearray({PICO_W_HAS_LESS_BYTES + 272 * layout})\n"
    with connect(running(ballast + main, settings, "pico_w"), start=HOME) as robot:
        for _ in range(4):
            robot.fix(HOME, robot.now() - 0.01)
            robot.jog(0.1, 0)
            robot.sleep(0.1)
            robot.cancel()
            robot.wait_for_rest()
            robot.begin(start=HOME)
        assert robot.health.pose_known and not robot.state.faults


WEIGHING = """
import gc
gc.collect()
before = gc.mem_alloc()
exec(open("trial.py").read(), scope := {"__name__": "trial"})
gc.collect()
started = gc.mem_alloc() - before
scope["loop"].start_timer()
scope["loop"].stop_motors()
gc.collect()
print(started, gc.mem_alloc() - before, scope["loop"].failure)
"""


def test_the_ram_after_start_up():
    """This counts the timer too, and the few modules that the benchmark shares with the loop."""
    settings = load_settings(None, ["gyro.driver=bno085"])
    files = bundle(load_board("pico"), "armv6m", settings)
    files["trial.py"] = files.pop(MAIN)
    started, timed, failure = PicoEmu(settings, HOME, files).pico.execute(WEIGHING).split()
    print(f"{started} bytes after start-up, and {timed} with the timer")
    assert int(timed) <= 163 * 1024 and failure == "None"


COLLECTING = """
import gc
from trundle.loop import Loop
from trundle_board import Board

def words(loop):
    core = loop.core
    return list(loop.running), core.pilot.path.head.next.next.top_urad_s, loop.driver.left

gc.threshold(16384)
board = Board()
gc.threshold(1)
loop = Loop(board)
loop.rebuild_again()
gc.threshold(-1)
loop.stop_motors()
print("result", loop.failure, words(loop), "end")
"""


def test_a_collection_at_every_allocation_frees_nothing_that_is_in_use():
    settings = load_settings(None, ["motor.driver=zlac8015d", "loop.queue_nodes=4"])
    runtime = running(COLLECTING, settings)
    result = await_text(runtime, "result", 120)
    assert f"None ({settings.config().values()}, {2**30 - 1}, 0)" in result
    assert runtime.controller.speed_frames >= 2  # So their CRCs, from temporary arrays, are right.
