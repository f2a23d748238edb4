"""Our Modbus frames judged by pymodbus's server, and the simulated drive by its client."""

import asyncio
import os
import select
import threading
from contextlib import contextmanager

import pytest
from pymodbus.client import ModbusSerialClient
from pymodbus.exceptions import ModbusIOException
from pymodbus.server import ModbusSerialServer
from pymodbus.simulator import DataType, SimData, SimDevice

from support.motor_link import MotorLink, lose
from trundle.codes import COUNTS_VALID, MOTOR_HEARD
from trundle.drivers.base import SETUP_REFUSED, SETUP_STOPPED
from trundle.fixed import LARGEST
from trundle_host.errors import TrundleError
from trundle_host.sim.zlac8015d import LINK_LOSS_MS, MODE, STEPS_PER_RPM, TARGETS

ROBOT = ("sim.wheel_lag_s=0", "sim.command_delay_s=0", "robot.counts_per_rev=6000")


@pytest.fixture
def link():
    return MotorLink("zlac8015d", *ROBOT)


@contextmanager
def pymodbus_server(unit, registers):
    """Gives our end of its serial port, and the values that have been written, by register."""
    written = {}

    async def note(function, first, address, count, present, values):
        written.update(enumerate(values or (), address))

    async def start():
        values = [registers.get(register, 0) for register in range(0x2000, 0x20B0)]
        data = SimData(0x2000, values=values, datatype=DataType.REGISTERS)
        server = ModbusSerialServer(SimDevice(unit, [data], action=note), port=os.ttyname(theirs))
        await server.serve_forever(background=True)
        return server

    ours, theirs = os.openpty()
    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(start())
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    try:
        yield ours, written
    finally:
        asyncio.run_coroutine_threadsafe(server.shutdown(), loop).result(30)
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
        os.close(ours)
        os.close(theirs)


@pytest.mark.parametrize(("unit", "steps"), [(1, 1), (127, 10)])
def test_pymodbus_takes_every_request_and_we_take_its_replies(unit, steps):
    link = MotorLink("zlac8015d", *ROBOT, f"motor.address={unit}", "safety.motor_timeout_s=0.25")
    readings = {0x2022: steps, 0x20A1: 2412, 0x20A5: 0x0004, 0x20A6: 0x0200}
    counts = {0x20A7: 0x0001, 0x20A8: 0x0002, 0x20A9: 0xFFFF, 0x20AA: 0xFFFE}
    with pymodbus_server(unit, readings | counts) as (port, written):
        for _ in range(80):
            link.driver.send(10_000, -700)
            os.write(port, link.wire.take())
            assert select.select([port], [], [], 30)[0]
            link.wire.arrived += os.read(port, 100)
            assert link.driver.poll() & MOTOR_HEARD
    assert written == {
        0x2000: 250,
        0x200D: 3,
        0x200E: 8,
        **dict.fromkeys(range(0x2080, 0x2084), 10),
        0x2088: 100 * steps,
        0x2089: -7 * steps & 0xFFFF,
    }
    driver = link.driver
    assert (driver.left, driver.right) == (65_538, -2 & LARGEST)
    assert (driver.battery_mv, driver.status) == (24_120, 0x0204)


class SimulatedBus(ModbusSerialClient):
    def __init__(self, controller):
        super().__init__("simulated", retries=0, timeout=0.01)
        self.controller = controller
        self.arrived = b""

    def connect(self):
        return True

    def send(self, request, addr=None):
        self.arrived = self.controller.exchange(bytes(request), 5000)
        return len(request)

    def recv(self, size):
        arrived, self.arrived = self.arrived, b""
        return arrived


def test_pymodbus_can_use_the_simulated_drive(link):
    bus = SimulatedBus(link.controller)
    for register, value in ((0x2000, 200), (0x200D, 3), (0x200E, 8)):
        assert not bus.write_register(register, value).isError()
    assert not bus.write_registers(0x2088, [100, -100 & 0xFFFF]).isError()
    link.controller.advance(1_000_000)  # it stops by itself after 0.2 s
    words = bus.read_holding_registers(0x20A7, count=4).registers
    counts = bus.convert_from_registers(words, bus.DATATYPE.INT32)
    assert counts == pytest.approx([2000, -2000], abs=1)
    assert bus.read_holding_registers(0x20A1).registers == [2400]
    assert bus.read_holding_registers(0x3000).exception_code == 2
    assert bus.read_input_registers(0x20A1).exception_code == 1
    with pytest.raises(ModbusIOException):
        bus.read_holding_registers(0x20A1, device_id=2)


def test_the_frame_of_the_makers_guide(link):
    link.driver.send(10_000, 10_000)
    assert link.wire.take().hex(" ") == "01 10 20 88 00 02 04 00 64 00 64 23 9c"
    link.wire.arrived += bytes.fromhex("01 10 20 88 00 02 ca 22")
    assert link.driver.poll() == MOTOR_HEARD


@pytest.mark.parametrize("steps", [None, 1, 10])
def test_old_and_new_drives_turn_at_the_same_speed(link, steps):
    del link.controller.registers[STEPS_PER_RPM]
    link.controller.registers |= {STEPS_PER_RPM: steps} if steps else {}
    link.run(30)
    for _ in range(300):
        link.exchange(3000, 3000)
        assert link.robot.left.speed_counts_s in (0, 3000)
    assert link.robot.left.speed_counts_s == 3000 and not link.driver.setup_errors


def test_a_lost_answer_about_its_steps_never_makes_it_slow_or_fast(link):
    link.controller.registers[STEPS_PER_RPM] = 10
    asked = []

    def lose_the_first(request):
        asks = request[2:4] == STEPS_PER_RPM.to_bytes(2, "big")
        asked.append(asks)
        return b"" if asks and sum(asked) == 1 else request

    link.run(30, out=lose_the_first)
    link.run(3, 3000, 3000)
    assert link.robot.left.speed_counts_s == 3000


def test_a_transceiver_that_hears_itself_does_no_harm(link):
    flags = []
    for _ in range(60):
        link.driver.send(1000, 1000)
        request = link.wire.take()
        link.wire.arrived += request + b"\0" + link.controller.exchange(request, 10_000)
        flags.append(link.driver.poll())
    assert flags[-2:].count(COUNTS_VALID | MOTOR_HEARD) == 1
    assert link.robot.left.speed_counts_s == 1000


def test_a_drive_that_refuses_its_stop_on_silence_is_never_enabled(link):
    del link.controller.registers[LINK_LOSS_MS]
    flags = link.run(100, 1000, 1000)
    assert COUNTS_VALID | MOTOR_HEARD not in flags[20:]
    assert (link.driver.setup_errors, link.robot.counts) == (SETUP_REFUSED, (0, 0))


def test_lost_speeds_are_not_hidden_by_other_requests(link):
    """Any frame keeps the drive's own timeout from running out."""
    link.run(30, 1000, 1000)
    speeds = TARGETS.to_bytes(2, "big")
    link.run(14, out=lambda request: b"" if request[2:4] == speeds else request)
    assert link.robot.v_m_s == 0


def test_its_own_emergency_stop_is_named_and_ends_only_at_zero_speed(link):
    link.run(30, 1000, 1000)
    link.controller.stop_input = True
    link.run(60, 1000, 1000)
    link.controller.stop_input = False
    link.run(120, 1000, 1000)
    assert (link.driver.setup_errors, link.robot.v_m_s) == (SETUP_STOPPED, 0)
    link.run(120)
    link.run(4, 1000, 1000)
    assert link.driver.setup_errors == 0 and link.robot.v_m_s > 0


def test_a_drive_that_has_released_its_motors_is_enabled_again_but_only_at_zero_speed(link):
    link.run(30, 1000, 1000)
    link.controller.release()
    link.run(120, 1000, 1000)
    assert link.robot.v_m_s == pytest.approx(0, abs=1e-6)
    link.run(120)
    link.run(4, 1000, 1000)
    assert link.robot.v_m_s > 0.001


def test_a_mode_that_something_else_changed_is_set_again(link):
    link.run(30)
    link.controller.registers[MODE] = 1
    link.run(80)
    assert link.controller.registers[MODE] == 3


def test_one_lost_reply_leaves_less_than_the_shortest_timeout_without_counts(link):
    link.run(30)
    for lost in range(30):
        flags = [link.exchange(500, 500, back=lose if at == lost else bytes) for at in range(40)]
        gaps = "".join("x" if flag & COUNTS_VALID else "-" for flag in flags).split("x")
        assert 10_000 * max(map(len, gaps)) < link.driver.shortest_timeout_us(10_000)


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("motor.address=128", "motor.address: must be 1 to 127"),
        ("motor.baud=230400", "motor.baud: a zlac8015d offers only"),
        ("loop.rate_hz=200", "a loop.rate_hz of at most 141"),
        ("loop.rate_hz=25", "safety.motor_timeout_s: must be at least 0.16"),
        ("robot.counter_modulus=9000", "robot.counter_modulus: must be 0"),
    ],
)
def test_what_it_cannot_do_is_refused(setting, words):
    with pytest.raises(TrundleError, match=words):
        MotorLink("zlac8015d", setting)
