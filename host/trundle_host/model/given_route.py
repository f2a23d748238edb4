"""The route as a program last gave it, so that the same route is recognised when it comes again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from trundle_host.model.route import Edge, Node

_KEPT_BEHIND = 10_000  # passed nodes, of a route that is extended for ever


@dataclass
class GivenRoute:
    """A *position* counts from the start of `nodes`, and an *index* along all of the route."""

    nodes: list[Node]
    # These two decided the path too.
    simplify_m: float | None
    map_digest: str  # It is empty if there was no map.
    passed: int = -1  # the position of the last node passed
    # After a reroute, the old route stands in for the nodes before this position.
    first: int = 0
    offset: int = 0  # from a position to its index, from `first` on

    def on_passing(self, index: int, node: Node) -> None:
        if index - self.offset >= self.first:
            self.passed = index - self.offset
        else:
            self._on_stand_in(node)

    def succeed(self, old: "GivenRoute") -> None:
        """Take over from a route on which the robot may just have passed one of these nodes."""
        if old.passed < 0:
            return
        last = old.nodes[old.passed]
        if self.passed < 0 or _task(self.nodes[self.passed]) != _task(last):
            self._on_stand_in(last)

    def replace_beyond(self, index: int, nodes: Sequence[Node]) -> bool:
        """False if that node was never one of these, so that they no longer describe the route."""
        if index - self.offset < self.first:
            return False
        forgotten = max(self.passed - _KEPT_BEHIND, 0)
        self.nodes = [*self.nodes[forgotten : index - self.offset + 1], *nodes]
        self.passed -= forgotten
        self.first = max(self.first - forgotten, 0)
        self.offset += forgotten
        return True

    def passed_in(self, nodes: Sequence[Node], is_on_way_to: Callable[[Node], bool]) -> int | None:
        """The position in `nodes` of the last node passed, or None if they are another route.

        They are the same route if they lead up to the robot's edge as these do, however they go on.
        `is_on_way_to` says whether the robot is on an edge from the last node passed to another.
        """
        own, given = [*map(_task, self.nodes)], [*map(_task, nodes)]
        passed = self.passed
        if given == own:
            return passed
        if passed < 0:
            return None
        if given == own[passed + 1 :]:
            return -1
        for at in reversed(range(min(passed + 1, len(given)))):
            if given[at] != own[passed] or given[:at] != own[passed - at : passed]:
                continue
            if passed == len(own) - 1:  # The next mission may well begin with this goal.
                return at if given[0][:2] != own[passed][:2] else None
            if at + 1 < len(given) and (
                given[at + 1][:2] == own[passed + 1][:2] or is_on_way_to(nodes[at + 1])
            ):
                return at
        return None

    def goes_on_as(self, other: "GivenRoute") -> bool:
        """Whether all that lies ahead on this route ends `other` too, and is planned alike.

        `other` may count more nodes as ahead, since the robot may have just passed those.
        """
        own = self.nodes[self.passed + 1 :]
        first = len(other.nodes) - len(own)
        if first <= other.passed:
            return False
        ahead = other.nodes[first:]
        if first == 0 and own:  # The first node of a route has no edge of its own.
            ahead[0], own[0] = replace(ahead[0], edge=Edge()), replace(own[0], edge=Edge())
        is_alike = (self.simplify_m, self.map_digest) == (other.simplify_m, other.map_digest)
        return is_alike and ahead == own

    def _on_stand_in(self, node: Node) -> None:
        stood_in_for = range(self.passed + 1, self.first)
        same = (at for at in stood_in_for if _task(self.nodes[at]) == _task(node))
        self.passed = next(same, self.passed)


def _task(node: Node) -> tuple[object, ...]:
    return node.x, node.y, node.heading_deg, node.wait_s or 0, node.hold, node.tolerance_m
