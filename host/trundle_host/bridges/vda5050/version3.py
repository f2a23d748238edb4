"""What the vehicle sends, in the words of version 3. It builds each message as version 2 has it.

`messages.py` reads the words of both.
"""

from collections.abc import Collection, Sequence
from typing import Any

from pydantic.alias_generators import to_snake

from trundle_host.bridges.vda5050.errors import Error
from trundle_host.common.json_type import Json

_KEYS = {
    "agvPosition": "mobileRobotPosition",
    "positionInitialized": "localized",
    "batteryState": "powerSupply",
    "batteryCharge": "stateOfCharge",
    "eStop": "activeEmergencyStop",
    "resultDescription": "actionResult",
    "agvKinematic": "mobileRobotKinematics",
    "agvClass": "mobileRobotClass",
    "agvActions": "mobileRobotActions",
    "agvGeometry": "mobileRobotGeometry",
    "maxLoadMass": "maximumLoadMass",
    "speedMin": "minimumSpeed",
    "speedMax": "maximumSpeed",
    "accelerationMax": "maximumAcceleration",
    "decelerationMax": "maximumDeceleration",
    "heightMax": "maximumHeight",
    "maxStringLens": "maximumStringLengths",
    "msgLen": "maximumMessageLength",
    "idLen": "maximumIdLength",
    "maxArrayLens": "maximumArrayLengths",
    "minOrderInterval": "minimumOrderInterval",
    "minStateInterval": "minimumStateInterval",
    "set": "envelope2dId",
    "polygonPoints": "vertices",
}
_FIELDS = {
    "maxSpeed": "maximumSpeed",
    "maxHeight": "maximumMobileRobotHeight",
    "minHeight": "minimumLoadHandlingDeviceHeight",
    "maxRotationSpeed": "maximumRotationSpeed",
}
_ERROR_TYPES = {"positionLost": "LOCALIZATION_ERROR"}
_CRITICAL = ("UNSUPPORTED_PARAMETER", "ORDER_ABORTED")


def renamed(value: Any) -> Any:
    """With the keys of version 3, at every depth. That is all that a visualization needs."""
    if isinstance(value, list):
        return [renamed(each) for each in value]
    if isinstance(value, dict):
        # The keys within `loads` are the user's own.
        return {_KEYS.get(k, k): v if k == "loads" else renamed(v) for k, v in value.items()}
    return value


def state(message: Json, errors: Sequence[Error], instant_ids: Collection[str]) -> Json:
    result: Json = renamed(message)
    actions = result["actionStates"]
    result["instantActionStates"] = [each for each in actions if each["actionId"] in instant_ids]
    result["actionStates"] = [each for each in actions if each["actionId"] not in instant_ids]
    for action in result["actionStates"]:
        if message["paused"] and action["actionStatus"] == "RUNNING":
            action["actionStatus"] = "PAUSED"
    result["errors"] = [_error(each).as_json() for each in errors]
    return result


def factsheet(message: Json) -> Json:
    result: Json = renamed(message)
    result["typeSpecification"]["mobileRobotKinematics"] = "DIFFERENTIAL"
    result["physicalParameters"]["minimumHeight"] = result["physicalParameters"]["maximumHeight"]
    features = result["protocolFeatures"]
    features["optionalParameters"] = [
        each | {"parameter": ".".join(_FIELDS.get(n, n) for n in each["parameter"].split("."))}
        for each in features["optionalParameters"]
        if not each["parameter"].endswith("rotationAllowed")
    ]
    for action in features["mobileRobotActions"]:
        of_an_order = action["actionScopes"] != ["INSTANT"]
        action |= {"pauseAllowed": of_an_order, "cancelAllowed": of_an_order}
        for parameter in action["actionParameters"]:
            parameter["valueDataType"] = parameter["valueDataType"].replace("FLOAT", "NUMBER")
    return result


def _error(entry: Error) -> Error:
    kind = entry.kind_in_3 or _ERROR_TYPES.get(entry.kind) or to_snake(entry.kind).upper()
    description, references = entry.description, dict(entry.references)
    if (field := str(references.get("field"))) in _FIELDS:
        description = description.replace(field, _FIELDS[field])
        references["field"] = _FIELDS[field]
    return Error(kind, description, "CRITICAL" if kind in _CRITICAL else entry.level, references)
