"""Which case a corner is, why, and what the robot does about it, in one sentence."""

from trundle.corners.records import WHY_NO_CHORD
from trundle_host.model.corners import Corner
from trundle_host.ui.explorer.scene import Scene


def case_of(asked: Corner, room_m: float) -> str | None:
    """The case from A to D. It is None where the clearance decides, or there is no corner.

    `room_m` is the way from the start to the entry tangent.
    """
    if asked.kind == "arc":
        return "A"
    if asked.reason == "late" and room_m >= 0:
        return "D"
    return {"short_leg": "B", "late": "C"}.get(asked.reason)


def sentence(
    scene: Scene,
    asked: Corner,
    fillet: Corner,
    chosen: Corner,
    allowance_m: float | None,
    speed_m_s: float,
) -> str:
    """`asked` is the corner under `stop`, and `fillet` the same with nothing in its way."""
    text = _decision(scene, asked, fillet, chosen, allowance_m, speed_m_s)
    if speed_m_s < scene.speed_m_s - 0.02:
        text += (
            f" Its route ended at the apex until now, so it has slowed to {speed_m_s:.2f}\u00a0m/s."
        )
    return text


def _decision(
    scene: Scene,
    asked: Corner,
    fillet: Corner,
    chosen: Corner,
    allowance_m: float | None,
    speed_m_s: float,
) -> str:
    tangent = f"the {_metres(asked.tangent_m)} tangent"
    room_m = scene.start_m - fillet.tangent_m
    match case_of(asked, room_m):
        case "A":
            return (
                f"Case A: {tangent} fits both the {_metres(scene.start_m)} to the apex and the "
                f"{_metres(scene.leg_m)} leg, so the arc is laid and the fallback is not in effect."
            )
        case "B":
            why = f"Case B: the {_metres(scene.leg_m)} outgoing leg is shorter than {tangent}"
        case "C":
            why = f"Case C: the robot is already {_metres(-room_m)} past the entry tangent"
        case "D":
            why = (
                f"Case D: at {speed_m_s:.2f}\u00a0m/s, the {_metres(room_m)} to the entry tangent "
                "is too little to get ready for the arc"
            )
        case _ if asked.reason == "clearance" and allowance_m is not None:
            why = (
                f"The full arc would stray {_metres(fillet.deviation_m)} from the graph where the "
                f"clearance allows {_metres(allowance_m)}"
            )
        case _ if asked.kind == "stop":
            return "The route turns back, so the robot stops and turns whatever the fallback."
        case _:
            return "There is no turn to make, so the fallback is not in effect."
    return f"{why}, so {_remedy(scene, chosen)}."


def _remedy(scene: Scene, chosen: Corner) -> str:
    fallback = f"“{scene.fallback}”"
    if chosen.kind == "arc":
        return f"{fallback} lays the largest arc that fits, of radius {_metres(chosen.radius_m)}"
    if chosen.kind == "chord":
        return f"{fallback} cuts across to {_metres(chosen.chord_lead_m)} along the next edge"
    stops = f"{fallback} drives to the apex and turns on the spot"
    if chosen.no_chord:
        return f"{stops}, as {WHY_NO_CHORD[chosen.no_chord]}"
    if scene.fallback == "auto":
        return f"{stops}, as no smaller arc fits and no known clearance allows a chord"
    return stops


def _metres(length_m: float) -> str:
    """Show millimetres unless they are zero, so that a near miss does not read as a tie."""
    return f"{length_m:.3f}".removesuffix("0") + "\u00a0m"
