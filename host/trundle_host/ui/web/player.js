// Plays the runs that the firmware drove: the chosen fallback's robot, and the others beside it.

/** A timeline whose data can be exchanged. */
class RunTimeline extends Timeline {
  load(times, charts) {
    this.container.replaceChildren();
    this.charts = charts.map((chart) => new Chart(this.container, chart));
    this.container.append(this.axis, this.cursor);
    Object.assign(this, { times, end: times.at(-1) });
    this.show(0, Infinity);
  }
}

class Player {
  constructor(map, { footprint, speed_m_s }) {
    Object.assign(this, { map, footprint, speed_m_s });
    this.timeline = new RunTimeline(byId("charts"), [0], 0, [], [], (t) => this.seek(t));
    this.shown = []; // [fallback, run] for each run that differs, the chosen one first
    this.now = 0;
    this.wanted = false; // to play, as soon as there is a run
    this.frame = null;
  }

  /** Between runs, the robot waits at the start. */
  park(pose, chosen) {
    cancelAnimationFrame(this.frame);
    this.shown = [];
    this.now = 0;
    this.map.animate((pen) => pen.robot(pose, this.footprint, chosen));
  }

  load({ runs, step_s }, chosen) {
    const same = (one, other) => one.duration_s === other.duration_s && one.furthest_m === other.furthest_m;
    const all = [...new Set([chosen, "stop", "chord", "auto"])].map((name) => [name, runs[name]]);
    this.shown = all.filter(([, run], index) => !all.slice(0, index).some(([, other]) => same(run, other)));
    this.step_s = step_s;
    const length = Math.max(...all.map(([, run]) => run.poses.length));
    const times = Array.from({ length }, (_, index) => index * step_s);
    const lines = (key) =>
      this.shown.map(([name, run]) => {
        const values = times.map((_, index) => run[key][index] ?? NaN);
        return { name, colour: name, low: values, high: values };
      });
    this.timeline.load(times, [
      { title: "Speed, m/s", unit: "m/s", digits: 2, limit: this.speed_m_s, lines: lines("v_m_s") },
      { title: "From the graph, m", unit: "m", digits: 3, lines: lines("off_graph_m") },
    ]);
    this.seek(0);
    this.play(this.wanted);
  }

  seek(t) {
    if (!this.shown.length) return;
    this.now = clamp(t, 0, this.timeline.end);
    const indexIn = (run) => Math.min(Math.round(this.now / this.step_s), run.poses.length - 1);
    const [[chosen, run], ...others] = this.shown;
    const index = indexIn(run);
    this.timeline.point(this.now);
    this.map.animate((pen) => {
      for (const [name, other] of others) pen.robot(other.poses[indexIn(other)], {}, name);
      pen.robot(run.poses[index], this.footprint, chosen);
    });
    byId("clock").value = `${fixed(this.now)} s`;
    byId("phase").textContent = run.phases[index];
    byId("speed").textContent = `${fixed(run.v_m_s[index])} m/s`;
    byId("turn-rate").textContent = `${fixed(run.w_rad_s[index])} rad/s`;
  }

  play(on = !this.wanted) {
    cancelAnimationFrame(this.frame);
    this.wanted = on;
    byId("play").textContent = on ? "Pause" : "Play";
    if (!on || !this.shown.length) return;
    if (this.now >= this.timeline.end) this.seek(0);
    let before = null;
    const advance = (now) => {
      // Frames stop in a hidden tab, and the robot should not leap when they resume.
      const elapsed = Math.min((now - (before ?? now)) / 1000, 0.25);
      before = now;
      this.seek(this.now + byId("pace").value * elapsed);
      if (this.now < this.timeline.end) this.frame = requestAnimationFrame(advance);
      else this.play(false);
    };
    this.frame = requestAnimationFrame(advance);
  }
}

function costRows({ plans, fallback }, { runs }) {
  return ["auto", "chord", "stop"].map((name) => {
    const { arrived, faults, duration_s, furthest_m } = runs[name];
    const { kind } = plans[name].corner;
    const unfinished = faults.join(", ").replaceAll("_", " ") || `over ${fixed(duration_s, 0)} s`;
    return element(
      "tr",
      name === fallback ? "chosen" : "",
      element("td", "", swatch(name), name),
      element("td", "", element("span", `badge ${kind}`, kind)),
      element("td", "number", arrived ? `${fixed(duration_s)} s` : unfinished),
      element("td", "number", `${fixed(furthest_m, 3)} m`),
    );
  });
}

function tradeOff({ plans }, { runs }) {
  const { chord, stop } = runs;
  if (!chord.arrived || !stop.arrived) return "Not every run reached the goal.";
  if (plans.stop.corner.kind !== "stop") return "No fallback is in effect, so all three drive alike.";
  if (plans.chord.corner.kind !== "chord") return "No chord can be driven here, so it becomes a stop.";
  const saved = stop.duration_s - chord.duration_s;
  return (
    `The chord arrives ${fixed(Math.abs(saved))} s ${saved < 0 ? "after" : "before"} the stop, ` +
    `and strays up to ${fixed(chord.furthest_m)} m from the graph to do it.`
  );
}
