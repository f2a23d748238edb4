"""The entries of `errors` in the vehicle's state."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from trundle_host.common.json_type import Json

_LONGEST_TEXT = 300  # an error quotes its cause, and is sent again with every state


class Error(NamedTuple):
    kind: str  # its errorType in version 2
    description: str
    level: str
    references: Mapping[str, object]
    kind_in_3: str = ""  # if version 3 has a type of its own for it

    @property
    def identity(self) -> object:
        """A key that stays the same when a master sends a refused message again.

        So it leaves out the headerId, and any measured number in the description.
        """
        references = {key: str(value) for key, value in self.references.items()}
        references.pop("headerId", None)
        return self.kind, re.sub(r"\d+\.\d+", "", self.description), references

    def as_json(self) -> Json:
        return {
            "errorType": self.kind,
            "errorLevel": self.level,
            "errorDescription": self.description,
            "errorReferences": [
                {"referenceKey": key, "referenceValue": str(value)[:_LONGEST_TEXT]}
                for key, value in self.references.items()
            ],
        }


def error(kind: str, description: str, level: str = "WARNING", **references: object) -> Error:
    return Error(kind, description[:_LONGEST_TEXT], level, references)


class Rejected(Exception):
    """A message that the vehicle does not take. `references` name the part that is at fault."""

    kind: str
    kind_in_3: str

    def __init__(self, description: str, kind_in_3: str = "", **references: object) -> None:
        super().__init__(description)
        self.kind_in_3 = kind_in_3 or self.kind_in_3
        self.references = references

    def as_error(self, **of_message: object) -> Error:
        references = of_message | self.references
        return Error(self.kind, str(self)[:_LONGEST_TEXT], "WARNING", references, self.kind_in_3)


class Malformed(Rejected):
    kind, kind_in_3 = "validationError", "VALIDATION_FAILURE"


class BadOrder(Rejected):
    kind, kind_in_3 = "orderError", "NO_ROUTE_TO_TARGET"


class Unsupported(BadOrder):
    kind_in_3 = "UNSUPPORTED_PARAMETER"


class Unavailable(BadOrder):
    kind_in_3 = "MOBILE_ROBOT_NOT_AVAILABLE"


class BadUpdate(Rejected):
    kind, kind_in_3 = "orderUpdateError", "VALIDATION_FAILURE"


class NoOrderToCancel(Rejected):
    kind, kind_in_3 = "noOrderToCancel", "NO_ORDER_TO_CANCEL"


REFUSALS = (Malformed.kind, BadOrder.kind, BadUpdate.kind)
