"""A localiser that is late, and may be noisy, stale and out of order as well."""

import math

from trundle_host.model.route import Pose


class Localiser:
    def __init__(self, world, chance):
        self.world = world
        self.chance = chance
        self.sigma_m = chance.choice([0, 0, 0.005, 0.02])
        stated = {"sigma_m": self.sigma_m, "sigma_rad": self.sigma_m}
        self.options = chance.choice([{}, {}, stated, {"weight": 0.5}, {"weight": 1}])
        self.stale_share = chance.choice([0, 0, 0.3])
        self.kept = []  # fixes that will come after newer ones

    def serve(self, robot, span_s):
        """Look now, and report after this time."""
        chance, troubles = self.chance, self.world.referee.troubles
        x_m, y_m, heading_rad = (chance.gauss(each, self.sigma_m) for each in self.world.robot.pose)
        fix = Pose(x_m, y_m, math.remainder(heading_rad, math.tau)), robot.now()
        robot.sleep(span_s)
        troubles.update(["fixes", "noisy fixes"] if self.sigma_m else ["fixes"])
        troubles.update(["unfiltered noise"] * bool(self.sigma_m and "weight" in self.options))
        if chance.random() < self.stale_share:
            self.kept.append(fix)
            fix = self.kept.pop(chance.randrange(len(self.kept)))
            self.kept.append(fix)
            troubles.update(["weighted stale fixes"] * ("weight" in self.options))
        robot.fix(*fix, **self.options)
