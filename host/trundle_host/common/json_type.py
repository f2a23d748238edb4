"""The type of a JSON object, once it has been parsed."""

from typing import Any

Json = dict[str, Any]
