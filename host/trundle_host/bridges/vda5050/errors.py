"""The entries of `errors` in the vehicle's state."""

from typing import Any

Json = dict[str, Any]

_LONGEST_TEXT = 300  # an error quotes its cause, and is sent again with every state


def error(kind: str, description: str, level: str = "WARNING", **references: object) -> Json:
    return {
        "errorType": kind,
        "errorLevel": level,
        "errorDescription": description[:_LONGEST_TEXT],
        "errorReferences": [
            {"referenceKey": key, "referenceValue": str(value)[:_LONGEST_TEXT]}
            for key, value in references.items()
        ],
    }


class Rejected(Exception):
    """A message that the vehicle does not take. `references` name the part that is at fault."""

    kind: str

    def __init__(self, description: str, **references: object) -> None:
        super().__init__(description)
        self.references = references


class Malformed(Rejected):
    kind = "validationError"


class BadOrder(Rejected):
    kind = "orderError"


class BadUpdate(Rejected):
    kind = "orderUpdateError"
