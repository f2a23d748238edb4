"""Pages that are one file: the styles and scripts in this folder, inlined beside their data."""

import base64
import hashlib
import html
import json
from collections.abc import Sequence
from importlib.resources import files
from string import Template


def asset(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")


def page(title: str, body: str, styles: Sequence[str], scripts: Sequence[str], data: object) -> str:
    """`body`, `styles` and `scripts` name files here. Scripts find `data` in the element #data."""
    script = "\n".join(asset(name) for name in scripts)
    return Template(asset("page.html")).substitute(
        title=html.escape(title),
        style="\n".join(asset(name) for name in styles),
        body=asset(body),
        # With no "<" in it, no name in the data can end its element.
        data=json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
