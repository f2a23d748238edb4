// Commands the robot: missions, stops, and its pose.

const REPLAN_M = 0.2; // The way is planned again once the robot is this far from its start.

function duration(seconds) {
  const whole = Math.round(seconds);
  return whole < 90 ? `${whole} s` : `${Math.floor(whole / 60)} min ${whole % 60} s`;
}

class Drive {
  constructor(link, map, watch, draft) {
    Object.assign(this, { link, map, watch, draft });
    this.way = null; // What Go would send, as it is shown.
    this.plannedFrom = null;
    this.isPlacing = false;
    this.plan = oneAtATime(() => this.planWay());
    this.listen();
    watch.addEventListener("change", () => this.update());
    draft.addEventListener("change", () => this.listGoals());
  }

  get layers() {
    const drawWay = (pen) => {
      pen.lines([this.way?.path ?? []], "driven", 3, [2, 7]);
      pen.rings(this.way?.path.slice(-1) ?? [], "driven", 11, 2.5);
    };
    return [{ name: "planned way", colour: "driven", shape: "dashed", draw: drawWay }];
  }

  get hint() {
    return this.isPlacing ? "Press where the robot is, and drag the way that it faces." : "";
  }

  listen() {
    const { link } = this;
    const send = async (what, method, params) => {
      await attempt(what, () => link.call(method, params));
      if (link.outage) this.watch.onChange();
      this.watch.refresh();
    };
    // A stop acts on the press, and does not wait for the release. A key gives only a click.
    const stop = () => send("The stop", "emergency_stop");
    byId("stop").addEventListener("pointerdown", stop);
    onClick("stop", (event) => event.pointerType || stop());
    onClick("pause", () => send("The pause", "pause"));
    onClick("release", () => send("The release", "release"));
    onClick("cancel", () => send("Cancelling", "cancel"));
    // A stop that comes after the press has not been seen by this person, and must hold.
    for (const [id, what] of [["resume", "Resuming"], ["clear", "Clearing"]]) {
      let stops = null;
      byId(id).addEventListener("pointerdown", () => (stops = link.state?.stops));
      onClick(id, (event) => send(what, id, { stops: event.pointerType ? stops : link.state.stops }));
    }
    onClick("hand-back", () => link.connect());
    onClick("go", () => this.go());
    onClick("set-pose", () => this.place(!this.isPlacing));
    byId("goal").addEventListener("change", () => this.choose(byId("goal").value));
  }

  update() {
    const { state, isLive } = this.link;
    const { view } = this.watch;
    const isKnown = Boolean(isLive && view);
    const isFree = isKnown && !state.faults.length;
    const hasRoute = isKnown && view.destination !== null && state.activity !== "arrived";
    const enabled = {
      "resume": isFree && (state.held.length > 0 || (state.activity === "paused" && !state.holding)),
      "release": isFree && state.holding,
      "cancel": hasRoute,
      "clear": isKnown && !isFree,
      "go": isFree && Boolean(this.way),
      "set-pose": isKnown && state.at_rest,
      "hand-back": isKnown && state.at_rest && !hasRoute,
    };
    for (const [id, isEnabled] of Object.entries(enabled)) byId(id).disabled = !isEnabled;
    if (this.isPlacing && !enabled["set-pose"]) this.place(false);
    byId("hand-back").hidden = !view?.inCommand;
    setText("commander", isKnown ? `In command: ${view.inCommand ? "this page" : (view.commander ?? "nobody")}` : "");
    const hasMoved = () => !this.plannedFrom || between(this.plannedFrom, state.pose) > REPLAN_M;
    if (isKnown && byId("goal").value && hasMoved()) this.plan();
  }

  listGoals() {
    const { nodes, stations } = this.draft.drawing;
    const chosen = byId("goal").value;
    const group = (label, options) => Object.assign(element("optgroup", "", ...options), { label, hidden: !options.length });
    const ids = [...nodes.keys()].filter((id) => !stations.has(id));
    byId("goal").replaceChildren(
      new Option("Choose a station or a node", ""),
      group("Stations", [...stations].map(([id, { name }]) => new Option(name && name !== id ? `${id} (${name})` : id, id))),
      group("Nodes", ids.map((id) => new Option(id, id))),
    );
    this.choose(nodes.has(chosen) || stations.has(chosen) ? chosen : "");
  }

  choose(goal) {
    byId("goal").value = goal;
    this.plannedFrom = null;
    this.showWay(null, goal ? "Planning the way…" : "Or choose one on the map.");
    this.update();
  }

  async planWay() {
    const goal = byId("goal").value;
    if (!goal || !this.link.isLive) return;
    const from = (this.plannedFrom = this.link.state.pose);
    const answer = await this.link.call("console.way", { layout: this.draft.drawing, to: goal }).catch((error) => error);
    if (goal !== byId("goal").value || from !== this.plannedFrom) return;
    if (answer instanceof Error) {
      if (!answer.code) this.plannedFrom = null; // It is tried again when the connection is back.
      this.showWay(null, sentence(`There is no way: ${answer.message}`), "fail");
    } else {
      const figures = `${fixed(answer.length_m, 1)} m, in about ${duration(answer.duration_s)}.`;
      this.showWay(answer, [figures, ...answer.warnings.map(sentence)].join(" "), "");
    }
  }

  showWay(way, text, kind = "muted") {
    this.way = way;
    Object.assign(byId("way"), { textContent: text, className: kind });
    byId("go").disabled = true; // `update` knows whether the robot can go.
    if (way) this.update();
    this.map.draw();
  }

  async go() {
    const { link } = this;
    const method = link.state.at_rest ? "follow" : "reroute";
    const goal = byId("goal").value;
    const isAccepted = await attempt("The mission", () => link.call(method, { nodes: this.way.nodes }));
    if (isAccepted && goal === byId("goal").value) this.choose("");
    this.watch.refresh();
  }

  place(isPlacing) {
    this.isPlacing = isPlacing;
    byId("set-pose").ariaPressed = isPlacing;
    showHint(this);
  }

  leave() {
    this.place(false);
  }

  tap(point, reach) {
    const node = !this.isPlacing && this.draft.drawing.nodeAt(point, reach);
    if (node) this.choose(this.draft.drawing.stationsAt(node.id)[0]?.[0] ?? node.id);
  }

  grab([x, y]) {
    if (!this.isPlacing) return null;
    const show = (ghost) => {
      this.watch.ghost = ghost;
      this.watch.redraw();
    };
    const drop = async () => {
      const pose = this.watch.ghost;
      show(null);
      if (!this.isPlacing) return;
      this.place(false);
      await attempt("Setting the pose", () => this.link.call("set_pose", { pose }));
      this.choose(byId("goal").value);
    };
    return { move: (to) => show([x, y, Math.atan2(to[1] - y, to[0] - x)]), drop, abandon: () => show(null) };
  }
}

/** What the map does with a press, as the panel in use says. */
function showHint({ hint }) {
  Object.assign(byId("hint"), { textContent: hint, hidden: !hint });
  byId("map").classList.toggle("placing", Boolean(hint));
}
