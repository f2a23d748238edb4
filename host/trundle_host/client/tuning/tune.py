"""A whole tuning, which leaves the motors off however it ends."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from trundle.config import Config
from trundle_host.client.tuning.fit import fit_motors
from trundle_host.client.tuning.run import TuningRun
from trundle_host.errors import TrundleError
from trundle_host.owner.events import Faulted, State
from trundle_host.settings.conversion import CORE_ROWS
from trundle_host.wire.errors import Refused


def tune(
    config: Config,
    states: Iterator[State],
    jog_duties: Callable[[float, float], None],
    latest: Callable[[], State],
) -> tuple[dict[str, float], Config]:
    """Returns the settings that were measured, and `config` with them."""

    def give(left: float, right: float) -> list[State]:
        try:
            jog_duties(left, right)
        except (Faulted, Refused):
            run.require_undisturbed(latest())
            raise
        until_s = latest().monotonic_s
        ticks = [next(states)]
        while ticks[-1].monotonic_s < until_s:
            ticks.append(next(states))
        return ticks

    jog_duties(0, 0)  # A robot that may not move says why, before anything is measured.
    run = TuningRun(config, next(states), give)
    try:
        legs = run.drive()
    finally:
        with suppress(TrundleError):  # Whatever refuses this has stopped the motors already.
            jog_duties(0, 0)
    tuned = fit_motors(legs, config)
    words = zip(CORE_ROWS, config.values(), strict=True)
    return tuned, Config(
        [row.to_word(tuned[row.name]) if row.name in tuned else word for row, word in words]
    )
