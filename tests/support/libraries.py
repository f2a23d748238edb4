"""The libraries' mip packages, and the examples in their guides."""

import json
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]

# By the name of its package file. After a # comes the one section of the page that is meant.
GUIDES = {
    "corners": "docs/guide-libraries.md#Smooth a path",
    "poses": "docs/guide-libraries.md#Keep a history",
    "frames": "docs/frames.md",
    "history": "docs/history.md",
}


def examples(page):
    """Those that need no robot."""
    path, _, title = page.partition("#")
    text = (ROOT / path).read_text("utf-8")
    if title:
        text = text.split(f"\n## {title}\n")[1].partition("\n## ")[0]
    blocks = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    return [block for block in blocks if "trundle_host" not in block]


def package_files(library):
    """Each file's source, by its path on a board."""
    urls = json.loads((ROOT / "firmware" / f"{library}.json").read_text("utf-8"))["urls"]
    return {name: ROOT / "firmware" / source for name, source in urls}
