// Draws a layout on the map, and shows its problems and its corners as it changes.

const TOOL_HINTS = {
  "select": "",
  "node": "Tap the floor to add a node.",
  "two-way": "Tap nodes or the floor in turn. Tap the last node again to end.",
  "one-way": "Tap nodes or the floor in the direction of travel. Tap the last node again to end.",
};
const MOST_HANDLES = 24; // A line that was drawn with more points is not edited point by point.
const CONFIRM_MS = 5000;
const MOST_PROBLEMS = 200;

class Editor {
  constructor(link, map, draft) {
    Object.assign(this, { link, map, draft });
    this.inspector = new Inspector(draft, (selection) => (this.selection = selection));
    this.selection = null; // A node's id, or an edge.
    this.tool = "select";
    this.findings = { problems: [], corners: [] };
    this.surveyedText = null;
    this.survey = oneAtATime(() => this.askForSurvey());
    this.listen();
    draft.addEventListener("change", () => this.update());
    link.addEventListener("open", () => this.survey());
  }

  get drawing() {
    return this.draft.drawing;
  }

  get node() {
    return this.drawing.nodes.get(this.selection);
  }

  get edge() {
    return this.drawing.edges.includes(this.selection) ? this.selection : undefined;
  }

  get handles() {
    const inner = this.edge?.edge.curve?.points.slice(1, -1) ?? [];
    return inner.length > MOST_HANDLES ? [] : inner;
  }

  get hint() {
    return TOOL_HINTS[this.tool];
  }

  get layers() {
    const corners = (kind) => ({
      name: kind,
      colour: kind,
      shape: kind === "stop" ? "dot ring" : "",
      draw: (pen) => {
        for (const { ids, outline, kind: its } of this.findings.corners) {
          const node = this.drawing.nodes.get(ids[1]);
          if (its !== kind || !node) continue;
          if (kind === "stop") pen.rings([placeOf(node)], kind, 7, 2);
          else pen.lines([outline.map(([x, y]) => [node.x + x, node.y + y])], kind, 2.5);
        }
      },
    });
    const drawProblems = (pen) => pen.rings(this.findings.problems.map(placeOf), "fail", 10, 2);
    return [
      ...["arc", "chord", "stop"].map(corners),
      { name: "problems", colour: "fail", shape: "dot ring", draw: drawProblems },
      { draw: (pen) => this.drawSelection(pen) },
    ];
  }

  drawSelection(pen) {
    const { node, edge, handles } = this;
    if (node) pen.dots([placeOf(node)], "truth", 7);
    if (edge) pen.lines([this.drawing.outline(edge)], "truth", 3);
    if (handles.length) pen.lines([edge.edge.curve.points], "truth", 1, [3, 4]);
    pen.dots(handles, "truth", 6);
  }

  listen() {
    const { draft } = this;
    for (const tool of Object.keys(TOOL_HINTS)) onClick(`tool-${tool}`, () => this.use(tool));
    onClick("undo", () => draft.undo());
    onClick("redo", () => draft.redo());
    onClick("save", () => attempt("Saving", () => draft.save()));
    onClick("discard", () => this.discard());
    for (const format of ["lif", "geojson"]) onClick(`download-${format}`, () => attempt("The download", () => draft.download(format)));
    addEventListener("keydown", (event) => {
      if (byId("draw").hidden || event.target.matches("input")) return;
      const key = (event.ctrlKey || event.metaKey ? "ctrl+" : "") + event.key.toLowerCase();
      if (key === "ctrl+z" && !event.shiftKey) draft.undo();
      else if (key === "ctrl+z" || key === "ctrl+y") draft.redo();
      else if (key === "escape") this.select(null);
      else if (key === "delete" || key === "backspace") this.removeSelection();
    });
  }

  /** It takes a second press. A dialogue would freeze the page, and so stop a robot that it commands. */
  discard() {
    const isSure = byId("discard").ariaPressed === "true";
    const ask = (isAsking) => Object.assign(byId("discard"), { ariaPressed: isAsking, textContent: isAsking ? "Really?" : "Discard" });
    ask(!isSure);
    clearTimeout(this.asking);
    if (isSure) attempt("Reading the file", () => this.draft.load(true));
    else this.asking = setTimeout(() => ask(false), CONFIRM_MS);
  }

  enter() {
    this.use(this.tool);
  }

  use(tool) {
    this.tool = tool;
    for (const each of Object.keys(TOOL_HINTS)) byId(`tool-${each}`).ariaPressed = each === tool;
    showHint(this);
    this.select(null);
  }

  select(selection) {
    document.activeElement.closest("#inspector")?.querySelector(":focus")?.blur(); // It keeps what was typed.
    this.selection = selection;
    this.update();
    if (selection !== null && this.tool === "select") byId("inspector").scrollIntoView({ block: "nearest" });
  }

  removeSelection() {
    if (this.node) this.drawing.removeNode(this.node.id);
    else if (this.edge) this.drawing.removeEdges(this.drawing.lane(this.edge));
    this.draft.commit();
  }

  /** To a round figure of about a few pixels, or in line with a node, so that aisles come out straight. */
  snapped(point, moving = null) {
    const step = roundStep(2 / this.map.scale);
    const others = [...this.drawing.nodes.values()].filter((node) => node !== moving).map(placeOf);
    return point.map((value, axis) => {
      const inLine = nearestOf(others, (other) => Math.abs(other[axis] - value), 5 / this.map.scale);
      return inLine ? inLine[axis] : Number((Math.round(value / step) * step).toFixed(6));
    });
  }

  tap(point, reach) {
    const { drawing, tool, node: last } = this;
    const hit = drawing.nodeAt(point, reach);
    if (tool === "select") return this.select(hit?.id ?? drawing.edgeAt(point, reach));
    if (hit && hit === last) return this.select(null);
    const node = hit ?? drawing.addNode(this.snapped(point), this.draft.file.reserved);
    if (last && tool !== "node") drawing.connect(last.id, node.id);
    if (last && tool === "two-way") drawing.connect(node.id, last.id);
    this.draft.commit();
    this.select(node.id);
  }

  grab(point, reach) {
    if (this.tool !== "select") return null;
    const { drawing, edge, handles } = this;
    const handle = handles.indexOf(nearestOf(handles, (each) => between(point, each), reach));
    const node = drawing.nodeAt(point, reach);
    if (handle < 0 && !node) return null;
    const move = (to) => {
      if (handle >= 0) drawing.moveHandle(edge, handle + 1, this.snapped(to));
      else {
        this.selection = node.id;
        drawing.moveNode(node.id, this.snapped(to, node));
      }
      this.map.drawSoon();
    };
    return { move, drop: () => this.draft.commit(), abandon: () => this.draft.show() };
  }

  update() {
    const { draft } = this;
    const { name, writable } = draft.file;
    byId("undo").disabled = !draft.past.length;
    byId("redo").disabled = !draft.future.length;
    byId("discard").disabled = !draft.isUnsaved;
    byId("save").disabled = !draft.isUnsaved || !writable;
    const kept = draft.isStored ? "They are kept in this browser." : "This browser has no room to keep them through a reload.";
    const status = draft.isUnsaved ? `There are unsaved changes. ${kept}` : writable ? `${name} is up to date.` : "";
    setText("saved", status + (writable ? "" : " The console was given no layout file, so download your work."));
    this.inspector.show(this.node, this.edge);
    this.showFindings();
    this.survey();
  }

  async askForSurvey() {
    const { text } = this.draft;
    if (byId("draw").hidden || text === this.surveyedText) return;
    try {
      this.findings = await this.link.call("console.survey", { layout: JSON.parse(text) });
    } catch (error) {
      if (!error.code) return; // It is asked for again when the connection is back.
      this.findings = { problems: [{ message: error.message, x: NaN, y: NaN }], corners: [] };
    }
    this.surveyedText = text;
    this.showFindings();
  }

  showFindings() {
    const { problems, corners } = this.findings;
    const isOld = this.surveyedText !== this.draft.text;
    const count = `${problems.length || "No"} problem${problems.length === 1 ? "" : "s"}`;
    setText("problem-count", isOld ? "Checking the layout…" : count);
    const reveal = (problem) => {
      this.map.reveal(placeOf(problem));
      const { kind, ids = [] } = problem;
      const edge = kind === "edge" && this.drawing.edges.find(({ start, end }) => start === ids[0] && end === ids[1]);
      this.select(edge || (this.drawing.nodeAt(placeOf(problem), SAME_M)?.id ?? null));
    };
    byId("problems").className = isOld ? "old" : "";
    byId("problems").replaceChildren(
      ...problems.slice(0, MOST_PROBLEMS).map((problem) => element("li", "", button(sentence(problem.message), () => reveal(problem)))),
    );
    this.inspector.showCorners(corners.filter(({ ids }) => ids[1] === this.selection));
    this.map.drawSoon();
  }
}
