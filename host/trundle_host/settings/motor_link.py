"""Whether the motor controller can do what the settings ask of it."""

import math

from trundle.drivers import driver_class, slowest_baud
from trundle_host.common.keys import key_error
from trundle_host.settings.sections import Sections, default_motor_timeout_s

_SLOWEST_LOOP_HZ = 20


def check_motor_link(settings: Sections) -> None:
    """Raise an error that names the key to change, if the controller cannot do it."""
    motor, rate_hz = settings.motor, settings.loop.rate_hz
    driver = driver_class(motor.driver)
    if driver.BAUDS and motor.baud not in driver.BAUDS:
        offered = ", ".join(map(str, driver.BAUDS))
        raise key_error("motor.baud", f"a {motor.driver} offers only {offered}")
    _check_baud_keeps_up(motor.driver, motor.baud, rate_hz)

    if motor.driver == "pwm" and motor.counts_from != "pins":
        raise key_error("motor.counts_from", "must be pins: an H-bridge counts nothing")

    lowest, highest = driver.ADDRESSES
    if not lowest <= motor.address <= highest:
        raise key_error("motor.address", f"must be {lowest} to {highest} for a {motor.driver}")

    if driver.COUNTS_FROM == "controller" and settings.robot.counter_modulus:
        raise key_error(
            "robot.counter_modulus", f"must be 0: the {motor.driver} driver unwraps the counts"
        )

    timeout_s = settings.safety.motor_timeout_s or default_motor_timeout_s(rate_hz)
    shortest_us = driver.shortest_timeout_us(round(1e6 / rate_hz))
    if round(timeout_s * 1e6) < shortest_us:
        raise key_error(
            "safety.motor_timeout_s",
            f"must be at least {shortest_us / 1e6:g} for a {motor.driver} at {rate_hz:g} Hz",
        )


def _check_baud_keeps_up(name: str, baud: int, rate_hz: float) -> None:
    needed = slowest_baud(name, math.ceil(rate_hz))
    if baud >= needed:
        return
    remedies = []
    if faster := [offer for offer in driver_class(name).BAUDS or [needed] if offer >= needed]:
        remedies.append(f"at least {faster[0]}")
    rates_hz = range(_SLOWEST_LOOP_HZ, math.ceil(rate_hz))
    if slower := [hz for hz in rates_hz if slowest_baud(name, hz) <= baud]:
        remedies.append(f"a loop.rate_hz of at most {slower[-1]}")
    remedy = ", or ".join(remedies) or "a higher one and a lower loop.rate_hz"
    raise key_error("motor.baud", f"{baud} is too slow for {rate_hz:g} Hz; use {remedy}")
