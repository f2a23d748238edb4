"""Records digests.json again, which is `make reference`. With --dump it only writes the streams."""

import argparse
import json
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))

from compatibility.recording import STORED, record
from compatibility.scenarios import SCENARIOS
from trundle.codes import CORE_REVISION


def store():
    digests = {name: record(scenario).digests() for name, scenario in SCENARIOS.items()}
    stored = {"core_revision": CORE_REVISION, "scenarios": digests}
    STORED.write_text(json.dumps(stored, indent=2) + "\n")


def dump(folder, *names):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name in names or SCENARIOS:
        for stream, lines in record(SCENARIOS[name]).streams.items():
            Path(folder, f"{name}.{stream}").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dump", nargs="+", metavar=("FOLDER", "SCENARIO"))
    if arguments := parser.parse_args().dump:
        dump(*arguments)
    else:
        store()
