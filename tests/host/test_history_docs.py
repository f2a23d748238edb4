"""The examples on the robot's history and on frames run as they are printed."""

import re
from pathlib import Path

import pytest

from support.scripts import MICROPYTHONS, run_script

DOCS = Path(__file__).parents[2] / "docs"


def examples(page):
    return re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


ON_THE_HOST, ON_A_BOARD = examples("history.md")


def test_the_client_example():
    printed = []
    exec(ON_THE_HOST, {"print": printed.append})
    position_m, _, quaternion, length_m = printed
    assert 1 < position_m[0] < 2 < length_m < 3
    assert quaternion == pytest.approx((0, 0, 0.38268, 0.92388), abs=1e-4)


@pytest.mark.parametrize("kind", MICROPYTHONS)
def test_the_history_by_itself(kind, tmp_path):
    script = tmp_path / "example.py"
    script.write_text(
        f"printed = []\nprint = lambda *words: printed.append(words)\n{ON_A_BOARD}\n"
        "del print\nrun = lambda _: printed\n"
    )
    planar, (position_m, quaternion) = run_script(kind, script)
    assert planar == [25_000, 100_000]
    assert position_m + quaternion == pytest.approx([0.1, 0, 0.5, 0, 0.14944, 0, 0.98877], abs=1e-5)


@pytest.mark.parametrize("kind", MICROPYTHONS)
def test_frames_by_itself(kind, tmp_path):
    example, script = examples("frames.md")[0], tmp_path / "example.py"
    script.write_text(
        f"printed = []\nprint = lambda *words: printed.append(words)\n{example}\n"
        "del print\nrun = lambda _: printed\n"
    )
    (status, position_m), _, (why,) = run_script(kind, script)
    assert (status, position_m) == ("interpolated", pytest.approx([0.8, 0, 0.45]))
    assert f"# {why}\n" in example


def test_frames_on_a_robot():
    printed = []
    exec(examples("frames.md")[-1], {"print": printed.append})
    assert printed[0] == pytest.approx((1.2, 0, 0.4), abs=0.15)
