"""What follows from the tables is in the tree, and up to date."""

from pathlib import Path

from tools.generate import generated


def test_every_generated_file_is_up_to_date():
    files = generated(Path(__file__).parents[2])
    stale = [path.name for path, text in files.items() if path.read_text("utf-8") != text]
    assert not stale, "run `make generate`"
