"""The factsheet, made from the robot's settings and the actions' signatures."""

import math
from collections.abc import Iterable

from trundle_host.bridges.vda5050 import messages
from trundle_host.bridges.vda5050.actions import ActionType
from trundle_host.bridges.vda5050.profile import Profile
from trundle_host.common.json_type import Json
from trundle_host.model import curve
from trundle_host.model.footprint import Footprint
from trundle_host.settings import Settings

STEP_S = 0.02
STATE_S = 1.0  # between states when nothing happens
VISUALIZATION_S = 0.2

_OPTIONAL = {
    "nodes.nodePosition.theta": "The vehicle stops and turns, unless it faces that way already",
    "nodes.nodePosition.allowedDeviationXY": "Limits the arc that rounds the node",
    "nodes.nodePosition.allowedDeviationTheta": "Within it the vehicle does not turn for theta",
    "edges.maxSpeed": "Of the vehicle's centre",
    "edges.orientation": "Along the edge or against it",
    "edges.orientationType": "GLOBAL or TANGENTIAL",
    "edges.rotationAllowed": "If false, the vehicle turns on the spot only on a node",
    "edges.maxRotationSpeed": "It also holds in the turns at the edge's two nodes",
    "edges.trajectory": "The vehicle drives it as tangent arcs and lines",
    "edges.length": "Not needed",
    "edges.corridor": "The narrower side counts for both",
}
_DATA_TYPES = {
    "boolean": "BOOL",
    "integer": "INTEGER",
    "number": "FLOAT",
    "string": "STRING",
    "array": "ARRAY",
}


def factsheet(settings: Settings, profile: Profile, actions: Iterable[ActionType]) -> Json:
    robot, limits = settings.robot, settings.limits
    outline = _outline(settings)
    optional = _OPTIONAL | ({"edges.maxHeight": "With the load"} if profile.height_m else {})
    wheels = ((robot.diameter_left_m, 1), (robot.diameter_right_m, -1))
    return {
        "typeSpecification": {
            "seriesName": "Trundle",
            "agvKinematic": "DIFF",
            "agvClass": "CARRIER",
            "maxLoadMass": 0,
            "localizationTypes": [],
            "navigationTypes": ["VIRTUAL_LINE_GUIDED"],
        },
        "physicalParameters": {
            "speedMin": max(robot.min_wheel_speed_m_s, 0.001),
            "speedMax": limits.speed_m_s,
            "accelerationMax": limits.accel_m_s2,
            "decelerationMax": limits.brake_m_s2,
            "heightMax": profile.height_m or 0,
            "width": max(y for _, y in outline) - min(y for _, y in outline),
            "length": max(x for x, _ in outline) - min(x for x, _ in outline),
        },
        "protocolLimits": {
            "maxStringLens": {"msgLen": messages.MOST_BYTES, "idLen": messages.LONGEST_ID},
            "maxArrayLens": {
                "order.nodes": messages.MOST_NODES,
                "order.edges": messages.MOST_NODES - 1,
                "node.actions": messages.MOST_ACTIONS,
                "edge.actions": messages.MOST_ACTIONS,
                "instantActions": messages.MOST_ACTIONS,
                "trajectory.controlPoints": curve.MOST_POINTS,
            },
            "timing": {
                "minOrderInterval": STEP_S,
                "minStateInterval": 0,
                "defaultStateInterval": STATE_S,
                "visualizationInterval": VISUALIZATION_S,
            },
        },
        "protocolFeatures": {
            "optionalParameters": [
                {"parameter": "order.nodes.nodePosition", "support": "REQUIRED"},
                *(
                    {"parameter": f"order.{name}", "support": "SUPPORTED", "description": text}
                    for name, text in optional.items()
                ),
            ],
            "agvActions": [_action(each) for each in actions],
        },
        "agvGeometry": {
            "wheelDefinitions": [
                {
                    "type": "DRIVE",
                    "isActiveDriven": True,
                    "isActiveSteered": False,
                    "position": {"x": 0, "y": side * robot.track_m / 2, "theta": 0},
                    "diameter": diameter_m,
                    "width": 0,
                }
                for diameter_m, side in wheels
            ],
            "envelopes2d": [
                {"set": "footprint", "polygonPoints": [{"x": x, "y": y} for x, y in outline]}
            ],
        },
        "loadSpecification": {},
    }


def _outline(settings: Settings) -> list[tuple[float, float]]:
    """A circle is given as the octagon around it."""
    footprint = Footprint.of(settings.config())
    if footprint.is_rectangle:
        return [(corner.real, corner.imag) for corner in footprint.corners]
    radius_m = footprint.radius_m / math.cos(math.pi / 8)
    angles = [math.pi * (2 * corner + 1) / 8 for corner in range(8)]
    return [(round(radius_m * math.cos(a), 4), round(radius_m * math.sin(a), 4)) for a in angles]


def _action(kind: ActionType) -> Json:
    schema = kind.parameters.model_json_schema()
    return {
        "actionType": kind.name,
        "actionDescription": kind.description,
        "actionScopes": [scope.upper() for scope in kind.scopes],
        "actionParameters": [
            {
                "key": key,
                "valueDataType": _data_type(each, schema.get("$defs", {})),
                "isOptional": key not in schema.get("required", ()),
            }
            for key, each in schema["properties"].items()
        ],
    }


def _data_type(parameter: Json, definitions: Json) -> str:
    parameter = parameter.get("anyOf", [parameter])[0]
    if "$ref" in parameter:  # an enum or a model
        parameter = definitions[parameter["$ref"].rpartition("/")[2]]
    return _DATA_TYPES.get(parameter.get("type", ""), "OBJECT")
