// Shows the robot: on the map, in figures, in words and in charts. All of it goes when the data is old.

const VIEW_EVERY_MS = 200;
const CHART_S = 30;
const TRAIL_POINTS = 600;
const TRAIL_STEP_M = 0.05;
const TRAIL_JUMP_M = 1; // The pose was set, or the page was away.
const SIGMAS = 2;
const LEVEL_COLOURS = { fine: "pass", attention: "warning", fault: "fail" };

class Watch extends EventTarget {
  constructor(link, map) {
    super();
    Object.assign(this, { link, map });
    this.view = null; // The latest answer to `console.view`, while it is live.
    this.path = [];
    this.trail = [];
    this.footprint = {};
    this.ghost = null; // A pose that is being set.
    this.shown = "";
    this.frame = null;
    this.timeline = null;
    this.refresh = oneAtATime(() => this.fetchView());
    map.drawMoving = (pen) => this.drawRobot(pen);
    link.addEventListener("tick", () => this.onTick());
    link.addEventListener("change", () => this.onChange());
    setInterval(() => {
      this.refresh();
      this.showFigures();
      this.sample();
    }, VIEW_EVERY_MS);
  }

  get layers() {
    const drawPath = (pen) => {
      pen.lines([this.path], "planned", 8);
      pen.rings(this.path.slice(-1), "driven", 11, 2.5);
    };
    return [
      { name: "path", colour: "planned", shape: "band", isUnder: true, draw: drawPath },
      // These two move, so `drawRobot` draws them.
      { name: "driven", colour: "driven", draw: () => {} },
      { name: "2σ", colour: "truth", shape: "dashed", draw: () => {} },
    ];
  }

  async fetchView() {
    const { link } = this;
    if (!link.isLive) return;
    const asking = [link.call("console.view", { known_path: this.view?.path_number ?? -1 }), link.call("has_command")];
    const [view, inCommand] = await Promise.all(asking).catch(() => []);
    if (!link.isLive) return;
    this.view = view ? { ...view, inCommand } : null;
    if (view) {
      this.footprint = view.footprint;
      link.heartbeatMs = Math.min(100, (1000 * view.host_timeout_s) / 5);
    }
    if (view?.path) {
      this.path = view.path;
      this.map.draw();
    }
    this.showSituation();
  }

  onChange() {
    const { outage, unconfirmedStops } = this.link;
    if (outage) [this.view, this.path] = [null, []];
    const waiting = unconfirmedStops.size ? " Your stop has not reached the robot, and is sent again as soon as it can be." : "";
    Object.assign(byId("connection"), { textContent: outage ? "Not live" : "Live", className: `badge ${outage ? "fail" : "pass"}` });
    Object.assign(byId("outage"), { textContent: outage ? outage + waiting : "", hidden: !outage });
    this.showSituation();
    this.showFigures();
    this.map.draw();
    this.refresh();
  }

  onTick() {
    const { pose, sigma_m } = this.link.state;
    const step = this.trail.length ? between(this.trail.at(-1), pose) : Infinity;
    if (step > TRAIL_JUMP_M) this.trail = [];
    if (step > TRAIL_STEP_M && this.trail.push(pose) > TRAIL_POINTS) this.trail.shift();
    const look = `${pose} ${sigma_m}`;
    if (look !== this.look) this.redraw();
    this.look = look;
  }

  redraw() {
    this.isDrawn = false;
    // If the whole map is drawn in that frame, the robot is drawn with it.
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      if (!this.isDrawn && !this.map.pending) this.map.animate(this.map.drawMoving);
    });
  }

  drawRobot(pen) {
    const { state, health, isLive } = this.link;
    this.isDrawn = true;
    if (this.ghost) pen.robot(this.ghost, this.footprint, "truth");
    if (!state) return;
    if (!isLive || !health.pose_known) {
      pen.robot(state.pose, this.footprint, "route");
      pen.label(state.pose, isLive ? "pose not set" : "last seen here", "fail");
      return;
    }
    const hidden = this.map.hiddenNames;
    if (!hidden.has("driven")) pen.lines([[...this.trail, state.pose]], "driven", 1.5);
    if (state.sigma_m && !hidden.has("2σ")) pen.circle(state.pose, SIGMAS * state.sigma_m, "truth", 1.5, [4, 4]);
    pen.robot(state.pose, this.footprint, state.faults.length ? "fail" : "driven");
  }

  showSituation() {
    const situation = this.view?.situation;
    const { doing = "No live data", why = [], troubles = [], level } = situation ?? {};
    setText("doing", doing);
    byId("now").className = `card ${LEVEL_COLOURS[level] ?? ""}`;
    const shown = JSON.stringify([why, troubles]);
    if (shown !== this.shown) {
      this.shown = shown;
      byId("why").replaceChildren(...why.map((text) => element("p", "", text)));
      byId("troubles").replaceChildren(
        ...troubles.map(({ kind, name, meaning, next_step }) =>
          element(
            "div",
            "trouble",
            element("span", `badge ${kind === "fault" ? "fail" : "warning"}`, name),
            sentence(meaning),
            element("p", "", element("b", "", "Next: "), `${next_step}.`),
          ),
        ),
      );
    }
    this.dispatchEvent(new Event("change"));
  }

  showFigures() {
    const { state, health, isLive } = this.link;
    const figures = {
      "speed": () => `${fixed(state.measured_v_m_s)} m/s`,
      "turn-rate": () => `${fixed(state.measured_w_rad_s)} rad/s`,
      "battery": () => (health.battery_v === null ? "unknown" : `${fixed(health.battery_v, 1)} V`),
      "pose": () => `${fixed(state.pose[0])}, ${fixed(state.pose[1])} m, ${fixed(degrees(state.pose[2]), 0)}°`,
      "sigma": () => `σ ${fixed(state.sigma_m * 1000, 0)} mm`,
    };
    for (const [id, text] of Object.entries(figures)) setText(id, isLive ? text() : "–");
  }

  /** The charts have a fixed number of samples, which move one place to the left each time. */
  sample() {
    const { state, isLive } = this.link;
    if (!this.timeline && this.view) this.makeCharts(this.view);
    if (!this.timeline) return;
    let hasChanged = false;
    for (const [key, values] of this.samples) {
      const value = isLive ? Math.fround(state[key]) : NaN;
      hasChanged ||= values.some((earlier) => !Object.is(earlier, value));
      values.copyWithin(0, 1)[values.length - 1] = value;
    }
    if (hasChanged && byId("charts").offsetParent) this.timeline.draw();
  }

  makeCharts({ speed_m_s, turn_rad_s }) {
    const count = (1000 * CHART_S) / VIEW_EVERY_MS + 1;
    const times = Array.from({ length: count }, (_, index) => (index * VIEW_EVERY_MS) / 1000 - CHART_S);
    this.samples = new Map();
    const line = (name, colour, key) => {
      const values = new Float32Array(count).fill(NaN);
      this.samples.set(key, values);
      return { name, colour, low: values, high: values };
    };
    const chart = (title, key, limit) => {
      const lines = [line("commanded", "driven", key), line("measured", "truth", `measured_${key}`)];
      return { title, unit: "", digits: 2, limit, lines };
    };
    const charts = [chart("Speed, m/s", "v_m_s", speed_m_s), chart("Turn, rad/s", "w_rad_s", turn_rad_s)];
    this.timeline = new Timeline(byId("charts"), times, 0, charts, [], () => {});
    for (const each of this.timeline.charts) each.least = -each.limit;
  }
}
