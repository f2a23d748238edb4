"""`Frames` beside tf2, on Linux. Run it with `python -m benchmarks.frames`."""

import typer

from benchmarks import frames_runs
from trundle_host.cli import terminal

_SUBJECTS = {"Frames": "Frames", "trail": "Frames, 1 s and key frames", "tf2": "tf2"}
_USUAL_S = 10  # tf2's default


def main() -> None:
    """Time a lookup through four moving frames, with 10 s and with 100 s of history at 100 Hz."""
    subjects = [subject for subject in _SUBJECTS if subject != "tf2" or frames_runs.has_tf2()]
    cases = [
        (subject, history_s) for history_s in (_USUAL_S, 10 * _USUAL_S) for subject in subjects
    ]
    rows = []
    with terminal.progress("Timing", len(cases)) as done:
        for subject, history_s in cases:
            figures = frames_runs.measure(subject, history_s).values()
            rows.append([f"{history_s} s", _SUBJECTS[subject], *(f"{x:,.1f}" for x in figures)])
            done(len(rows))
    headings = (
        "history",
        "",
        "recent lookup µs",
        "any lookup µs",
        "one of 2,000 µs",
        "push µs",
        "memory KB",
    )
    terminal.print_table(headings, rows, right=range(2, 7))
    if not frames_runs.has_tf2():
        terminal.warn("tf2 is left out, as it is not installed: apt install python3-tf2")


if __name__ == "__main__":
    typer.run(main)
