"""package.json, for `mpremote mip install`. Run this file to bring it up to date."""

import json
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def expected():
    firmware = ROOT / "firmware"
    paths = sorted(
        path.relative_to(firmware).as_posix() for path in firmware.glob("trundle/**/*.py")
    )
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    urls = ",\n".join(f"    {json.dumps([path, f'firmware/{path}'])}" for path in paths)
    return f'{{\n  "version": "{version}",\n  "urls": [\n{urls}\n  ]\n}}\n'


def test_lists_every_file_of_the_firmware():
    listed = json.loads((ROOT / "package.json").read_text())
    assert listed == json.loads(expected()), f"out of date: run python {__file__}"


if __name__ == "__main__":
    (ROOT / "package.json").write_text(expected())
