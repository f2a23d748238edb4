"""Seeds of the fault simulator. A change to that simulator changes these digests too."""

from support import faults

SEEDS = range(60)


def _scenario(seed):
    def scenario(run):
        faults.run(seed)

    scenario.__name__ = f"seed_{seed}"
    return scenario


SCENARIOS = [_scenario(seed) for seed in SEEDS]
