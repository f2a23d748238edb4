"""The scenarios by name. Each takes a `Recording`, and goes the same way every time."""

from compatibility.scenarios import changes, estimates, faults, orders, program, routes, stops

SCENARIOS = {
    f"{module.__name__.rpartition('.')[2]}.{scenario.__name__}": scenario
    for module in (routes, changes, stops, estimates, orders, program, faults)
    for scenario in module.SCENARIOS
}
