"""Parses YAML, and reports a mistake in one line."""

from pathlib import Path
from typing import Any

import yaml

from trundle_host.errors import TrundleError


def parse_yaml(path: Path, text: str, loader: type[yaml.BaseLoader] = yaml.BaseLoader) -> Any:
    """Every value stays text, so that a number is read as in the other files that people write."""
    try:
        # Text that was typed or pasted may have tabs and no-break spaces, which YAML does not take.
        return yaml.load(text.replace("\u00a0", " ").expandtabs(2), loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise TrundleError(f"{path}: line {line}: not YAML: {error.problem}") from None
    except (yaml.YAMLError, RecursionError):
        raise TrundleError(f"{path}: is not YAML") from None
