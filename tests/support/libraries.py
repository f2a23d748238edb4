"""The libraries' mip packages, and the examples in their guides."""

import json
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]

# By the name of its package file.
GUIDES = {
    "corners": "docs/smoothing.md",
    "poses": "docs/pose-history.md",
    "frames": "docs/frames.md",
    "history": "docs/history-reference.md",
}


def examples(page):
    """Those that need no robot."""
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    return [block for block in blocks if "trundle_host" not in block]


def package_files(library):
    """Each file's source, by its path on a board."""
    urls = json.loads((ROOT / "firmware" / f"{library}.json").read_text("utf-8"))["urls"]
    return {name: ROOT / "firmware" / source for name, source in urls}
