"""The scenarios by name. Each takes a `Recording`, and goes the same way every time."""

from compatibility.scenarios import (
    changes,
    core,
    estimates,
    faults,
    orders,
    program,
    routes,
    service,
    stops,
)

SCENARIOS = {
    f"{module.__name__.rpartition('.')[2]}.{scenario.__name__}": scenario
    for module in (routes, changes, stops, estimates, service, orders, program, core, faults)
    for scenario in module.SCENARIOS
}
