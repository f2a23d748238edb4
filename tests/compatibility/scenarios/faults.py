"""Seeds of the fault simulator and of the board's fuzzer. A change to those changes these too."""

from support import faults
from support.board_fuzzer import Fuzzer


def _seeds(name, play, seeds):
    for seed in seeds:

        def scenario(run, seed=seed):
            play(seed)

        scenario.__name__ = f"{name}_{seed}"
        yield scenario


SCENARIOS = [
    *_seeds("seed", faults.run, range(60)),
    *_seeds("fuzzer", lambda seed: Fuzzer(seed).run(), range(20)),
]
