"""Pick and drop for `trundle vda5050 --actions`. Here the lift is only a wait."""

from trundle_host.bridges.vda5050 import ActionContext, action

LIFT_S = 2.0


@action(scopes=["node"])
def pick(context: ActionContext, loadId: str = "", loadType: str = "", **others: object) -> None:
    """Take up a load."""
    if context.equipment.loads:
        raise RuntimeError("the vehicle is loaded already")
    context.sleep(LIFT_S)
    context.equipment.loads = [{"loadId": loadId, "loadType": loadType}]


@action(scopes=["node"])
def drop(context: ActionContext, **others: object) -> None:
    """Put the load down."""
    context.sleep(LIFT_S)
    context.equipment.loads = []
