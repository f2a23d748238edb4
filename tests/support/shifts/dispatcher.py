"""The program that gives the missions. It mends only what an incident has broken."""

from collections import Counter

from support.shifts.charging import charge
from support.shifts.site import TICK_S, settings_with
from support.shifts.warehouse import FLOOR, HOME, Missions, is_loop
from trundle_host.client import Fault, NodePassed
from trundle_host.client.connect import begin

_SPEED_M_S = 1.2  # It is below the flashed speed, so that lost settings show.
_ROBOTS = (
    (),
    ("loop.queue_nodes=4",),
    (
        "robot.footprint_front_m=0.25",
        "robot.footprint_back_m=0.2",
        "robot.footprint_width_m=0.36",
    ),
)
_EDGE_S = 8.0  # is enough for any edge and its work, under the lowest limits


class Dispatcher:
    def __init__(self, site, chance, incidents, has_layout):
        self.site = site
        self.referee = site.referee
        self.chance = chance
        self.missions = Missions(chance, has_layout)
        self.settings = settings_with(f"limits.speed_m_s={_SPEED_M_S}", *chance.choice(_ROBOTS))
        self.floor = chance.choice([FLOOR, None])
        self.robot = None
        self.route = []  # the mission, as it was last sent
        self.heard_everything = True  # of this mission's events
        self.tally = Counter()
        self.faults = set()  # all that have been seen
        self.diary = []
        self._incidents = incidents
        self._incidents_per_s = chance.choice([0, 0.3, 0.6, 0.6, 1.5])
        self._incidents_left = 5 if incidents else 0

    def work(self):
        self.robot = self.site.connect()
        self.take_over(self.settings, HOME)
        self.referee.top_m_s = _SPEED_M_S
        self.note(f"map: {bool(self.floor)}; {self.settings.robot.footprint_width_m} m wide")
        self._drive(self.missions.starting_at(self.referee.here))
        if self.chance.random() < 0.5:
            nodes = self.referee.nodes
            is_lap = nodes == self.route and is_loop(nodes)
            again = is_lap and self.chance.random() < 0.5
            self._drive(nodes if again else self.missions.starting_at(self.referee.here))
        if self.chance.random() < 0.5:
            charge(self)
        self.robot.close()

    def note(self, text):
        x_m, y_m, heading_rad = self.site.body.pose
        where = f"({x_m:.3f}, {y_m:.3f}, {heading_rad:.2f}) at {self.site.body.v_m_s:.2f} m/s"
        self.diary.append(f"{self.site.now():6.2f} s, {where}: {text}")

    def take_over(self, settings, start=None):
        begin(self.robot, settings, start, (), None, floor=self.floor)

    def sleep(self, seconds):
        self.robot.sleep(seconds)
        self.read_events()

    def reconnect(self):
        for _ in range(round(10 / TICK_S)):
            self.site.step()
            if self.robot.connected:
                return
        raise AssertionError("the client does not connect again")

    def read_events(self):
        self.faults.update(self.robot.state.faults)
        for event in self.robot.poll():
            if isinstance(event, NodePassed):
                self.referee.on_passed(event.node)
            elif isinstance(event, Fault):
                self.faults.add(event.name)

    def come_to_rest(self):
        body = self.site.body
        while not self.robot.state.at_rest or max(abs(body.v_m_s), abs(body.w_rad_s)) > 0.005:
            self.sleep(TICK_S)

    def go_on(self):
        """As a program does after a restart: it clears the faults and sends its mission again."""
        self.come_to_rest()
        self.read_events()
        if self.robot.state.faults:
            self.robot.clear()
        self.robot.follow(self.route)

    def _drive(self, nodes):
        self.note(f"mission {describe(nodes)}")
        self.route, self.heard_everything = nodes, True
        self.tally["curves"] += sum(bool(node.edge.curve) for node in nodes[1:])
        self.referee.on_mission(nodes)
        self.robot.follow(nodes)
        free_s, is_disturbed = 0.0, False
        while (state := self.robot.state).activity != "arrived":
            assert not state.faults, f"a fault that nothing has caused: {state.faults}"
            assert free_s < _EDGE_S * len(self.referee.nodes), f"it does not arrive: {state}"
            if self._is_incident_due(1 if state.v_m_s else 2):
                is_disturbed = True
                self._suffer(self.chance.choice(self._incidents))
            elif state.holding and self.chance.random() < 0.4:
                self.note("release")
                self.referee.on_hold()
                self.robot.release()
                self.tally["holds"] += 1
            else:
                self.referee.is_free = not state.holding
                self.sleep(TICK_S)
                self.referee.is_free = False
                free_s += TICK_S
        self.read_events()
        self.referee.on_arrival(self.heard_everything)
        self.tally["disturbed missions" if is_disturbed else "undisturbed missions"] += 1
        if not is_loop(self.route) and self.chance.random() < 0.2:
            self._arrive_again()

    def _arrive_again(self):
        self.note("the same route after arriving")
        self.robot.follow(self.route)
        assert self.robot.wait(2), "it does not arrive again"
        self.read_events()
        self.referee.on_arrival(False)

    def _is_incident_due(self, weight):
        """Standing and turning take little of the time, and have most of the special cases."""
        share = self._incidents_per_s * TICK_S * weight
        return self._incidents_left and self.chance.random() < share

    def _suffer(self, incident):
        self._incidents_left -= 1
        self.note(incident.__name__)
        self.tally[incident.__name__] += 1
        incident(self)


def describe(nodes):
    def work(node):
        asked = {"hold": node.hold or None, "wait": node.wait_s, "heading": node.heading_deg}
        asked["curved"] = bool(node.edge.curve) or None
        return "".join(f" {name}={value}" for name, value in asked.items() if value is not None)

    return ", ".join(f"{node.id}({node.x:g} {node.y:g}{work(node)})" for node in nodes)
