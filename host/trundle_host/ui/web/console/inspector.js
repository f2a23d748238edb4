// The form for the node or the edge that is selected. Each field changes the drawing in place.

class Inspector {
  /** `select` is told of an id, an edge or null, when a change makes that the selection. */
  constructor(draft, select) {
    Object.assign(this, { draft, select });
  }

  get drawing() {
    return this.draft.drawing;
  }

  /** The form is left alone while it is typed in, or Tab would lose its place. */
  show(node, edge) {
    const panel = byId("inspector");
    panel.hidden = !node && !edge;
    if (!this.isTyping) panel.replaceChildren(...(node ? this.ofNode(node) : edge ? this.ofEdge(edge) : []));
  }

  showCorners(corners) {
    const row = ({ ids, kind, radius_m, why }) => {
      const size = kind === "arc" ? ` of ${fixed(radius_m)} m` : "";
      return element("p", "corner", element("span", `badge ${kind}`, kind + size), ` ${ids.join(" → ")}: ${why}`);
    };
    byId("corners")?.replaceChildren(...corners.map(row));
  }

  ofNode(node) {
    const { drawing } = this;
    const id = this.textField("Id", node.id, (name) => {
      this.requireNew(name, drawing.nodes);
      drawing.renameNode(node.id, name);
      this.select(name);
    });
    // Saving finds the keys that Trundle ignores by the node's id.
    id.lastChild.disabled = this.draft.file.reserved.includes(node.id);
    const name = Object.assign(element("input"), { type: "text", placeholder: "A station's name", ariaLabel: "A station's name" });
    const addStation = this.action("Add station", () => {
      const text = name.value.trim();
      const known = drawing.stations.get(text);
      if (!known) {
        this.requireNew(text, new Map([...drawing.nodes].filter(([each]) => each !== node.id)), false);
        drawing.stations.set(text, { nodes: [node.id] });
      } else if (!known.nodes.includes(node.id)) known.nodes.push(node.id);
    });
    return [
      element("h2", "", "Node"),
      element(
        "div",
        "fields",
        id,
        this.numberField("x, m", node.x, (x) => drawing.moveNode(node.id, [x ?? node.x, node.y])),
        this.numberField("y, m", node.y, (y) => drawing.moveNode(node.id, [node.x, y ?? node.y])),
        this.numberField("Radius, m", node.radius_m, (value) => (node.radius_m = value), 0),
      ),
      ...drawing.stationsAt(node.id).flatMap(([id, station]) => this.ofStation(id, station, node)),
      element("div", "row", name, addStation),
      element("div", "row fill", this.action("Delete node", () => drawing.removeNode(node.id))),
      Object.assign(element("div"), { id: "corners" }),
    ];
  }

  ofStation(id, station, node) {
    const hold = Object.assign(element("input"), { type: "checkbox", checked: Boolean(station.hold) });
    hold.addEventListener("change", () => this.change(() => (station.hold = hold.checked)));
    return [
      element("h3", "row", element("span", "", `Station ${id}`), this.action("Remove", () => this.drawing.leaveStation(id, node.id))),
      element(
        "div",
        "fields",
        this.numberField("Heading, °", station.heading_deg, (value) => (station.heading_deg = value)),
        this.numberField("Wait, s", station.wait_s, (value) => (station.wait_s = value), 0),
        element("label", "", "Hold for release", hold),
      ),
    ];
  }

  ofEdge(edge) {
    const { drawing } = this;
    const lane = drawing.lane(edge);
    const named = ({ start, end }) => `${start} → ${end}`;
    const speed = (each) =>
      this.numberField(`Speed ${named(each)}, m/s`, each.edge.speed_m_s, (value) => (each.edge.speed_m_s = value), 0.001);
    const keepOnly = (kept, dropped) =>
      this.action(`Only ${named(kept)}`, () => {
        drawing.removeEdges([dropped]);
        this.select(kept);
      });
    const turnRound = () => {
      this.select(drawing.addWayBack(edge));
      drawing.removeEdges([edge]);
    };
    const directions = lane[1]
      ? [keepOnly(edge, lane[1]), keepOnly(lane[1], edge)]
      : [this.action("Make two-way", () => drawing.addWayBack(edge)), this.action("Turn round", turnRound)];
    const isCurved = Boolean(edge.edge.curve);
    return [
      element("h2", "", lane[1] ? "Two-way edge" : "One-way edge"),
      element("div", "fields pair", ...lane.map(speed)),
      element("div", "row fill", ...directions),
      element(
        "div",
        "row fill",
        this.action(isCurved ? "Straighten" : "Curve", () => drawing.setCurved(edge, !isCurved)),
        this.action("Delete edge", () => drawing.removeEdges(lane)),
      ),
    ];
  }

  requireNew(name, taken, isNode = true) {
    if (!name) throw new Error("a name cannot be empty");
    if (taken.has(name) || (isNode && this.draft.file.reserved.includes(name))) throw new Error(`the name ${name} is taken`);
  }

  /** A change that is refused throws before it has altered anything. */
  change(apply) {
    try {
      apply();
    } catch (error) {
      notify(sentence(error.message));
      return false;
    }
    this.draft.commit();
    return true;
  }

  action(text, apply) {
    return button(text, () => this.change(apply));
  }

  textField(label, value, apply) {
    const input = Object.assign(element("input"), { type: "text", value });
    input.addEventListener("change", () => {
      this.isTyping = true;
      if (this.change(() => apply(input.value.trim()))) value = input.value;
      else input.value = value;
      this.isTyping = false;
    });
    return element("label", "", label, input);
  }

  /** An empty field gives null, which leaves the value to the robot's settings. */
  numberField(label, value, apply, least = -Infinity) {
    const field = this.textField(label, `${value ?? ""}`, (text) => {
      const number = text ? Number(text.replace(",", ".").replace("−", "-")) : null;
      if (text && !Number.isFinite(number)) throw new Error(`${text} is not a number`);
      if (text && number < least) throw new Error(`the value must be at least ${least}`);
      apply(number);
    });
    field.lastChild.placeholder = "not set";
    return field;
  }
}
