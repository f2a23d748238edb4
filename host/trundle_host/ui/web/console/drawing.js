// A layout as it is edited: the plain JSON of docs/layouts.md, and the changes that can be made to it.

const BY_ID = ["nodes", "stations", "headings_deg", "levels", "remarks"]; // Maps, as an id is any text.
const CURVE_STEPS = 12; // for each control point
const SAME_M = 1e-6;

/** Points along a NURBS, by de Boor's algorithm. */
function curveOutline({ points, degree = 1, knots = [], weights = [] }) {
  if (degree === 1) return points;
  const spans = points.length - degree;
  const knot = (index) => (knots.length ? knots[index] : clamp((index - degree) / spans, 0, 1));
  const [first, last] = [knot(degree), knot(points.length)];
  const steps = Math.min(CURVE_STEPS * points.length, 2000);
  let span = degree;
  return Array.from({ length: steps + 1 }, (_, step) => {
    const u = first + ((last - first) * step) / steps;
    while (span < points.length - 1 && knot(span + 1) <= u && knot(span + 1) < last) span++;
    const rows = points.slice(span - degree, span + 1).map(([x, y], row) => {
      const weight = weights[span - degree + row] ?? 1;
      return [x * weight, y * weight, weight];
    });
    for (let level = 1; level <= degree; level++) {
      for (let row = degree; row >= level; row--) {
        const low = knot(span - degree + row);
        const share = (u - low) / (knot(span + 1 + row - level) - low || 1);
        rows[row] = rows[row].map((value, axis) => (1 - share) * rows[row - 1][axis] + share * value);
      }
    }
    const [x, y, weight] = rows[degree];
    return [x / weight, y / weight];
  });
}

function reversedCurve(curve) {
  if (!curve) return null;
  const { points, degree, knots = [], weights = [] } = structuredClone(curve);
  const mirrored = knots.map((knot) => knots[0] + knots.at(-1) - knot).reverse();
  return { points: points.reverse(), degree, knots: mirrored, weights: weights.reverse() };
}

function distanceToLine(point, line) {
  let nearest = Infinity;
  for (let index = 1; index < line.length; index++) {
    const [[x0, y0], [x1, y1]] = [line[index - 1], line[index]];
    const along = ((point[0] - x0) * (x1 - x0) + (point[1] - y0) * (y1 - y0)) / ((x1 - x0) ** 2 + (y1 - y0) ** 2 || 1);
    const share = clamp(along, 0, 1);
    nearest = Math.min(nearest, between(point, [x0 + share * (x1 - x0), y0 + share * (y1 - y0)]));
  }
  return nearest;
}

/** The item with the least distance, if that is within reach. */
function nearestOf(items, distance, reach) {
  let found = null;
  for (const item of items) {
    const away = distance(item);
    if (away < reach) [found, reach] = [item, away];
  }
  return found;
}

/** Keys that it does not know stay as they are, on the layout and on each of its parts. */
class Drawing {
  constructor(text = "{}") {
    const json = JSON.parse(text);
    Object.assign(this, { edges: [], left_out: [] }, json);
    for (const key of BY_ID) this[key] = new Map(Object.entries(json[key] ?? {}));
  }

  toJSON() {
    return { ...this, ...Object.fromEntries(BY_ID.map((key) => [key, Object.fromEntries(this[key])])) };
  }

  outline({ start, end, edge }) {
    return edge.curve ? curveOutline(edge.curve) : [start, end].map((id) => placeOf(this.nodes.get(id)));
  }

  nodeAt(point, reach) {
    return nearestOf(this.nodes.values(), (node) => between(point, placeOf(node)), reach);
  }

  edgeAt(point, reach) {
    return nearestOf(this.edges, (edge) => distanceToLine(point, this.outline(edge)), reach);
  }

  stationsAt(id) {
    return [...this.stations].filter(([, station]) => station.nodes.includes(id));
  }

  /** An edge, and after it the one that runs back along the same line, if there is one. */
  lane(edge) {
    const points = edge.edge.curve?.points.toReversed() ?? [];
    const back = this.edges.find((other) => {
      if (other === edge || other.start !== edge.end || other.end !== edge.start) return false;
      const others = other.edge.curve?.points ?? [];
      return others.length === points.length && others.every((point, at) => between(point, points[at]) < SAME_M);
    });
    return back ? [edge, back] : [edge];
  }

  /** `reserved` are the ids of the file, since a new node with one would inherit that node's keys. */
  addNode([x, y], reserved) {
    let number = 1;
    while (this.nodes.has(`${number}`) || this.stations.has(`${number}`) || reserved.includes(`${number}`)) number++;
    const level = this.levels.get(this.nodeAt([x, y], Infinity)?.id);
    const node = { id: `${number}`, x, y };
    this.nodes.set(node.id, node);
    if (level !== undefined) this.levels.set(node.id, level);
    return node;
  }

  moveNode(id, [x, y]) {
    Object.assign(this.nodes.get(id), { x, y });
    for (const { start, end, edge } of this.edges) {
      if (edge.curve && start === id) edge.curve.points[0] = [x, y];
      if (edge.curve && end === id) edge.curve.points[edge.curve.points.length - 1] = [x, y];
    }
  }

  renameNode(id, name) {
    const renamed = (each) => (each === id ? name : each);
    this.nodes.get(id).id = name;
    for (const key of ["nodes", "headings_deg", "levels"]) {
      this[key] = new Map([...this[key]].map(([each, value]) => [renamed(each), value]));
    }
    for (const edge of this.edges) [edge.start, edge.end] = [edge.start, edge.end].map(renamed);
    for (const station of this.stations.values()) station.nodes = station.nodes.map(renamed);
  }

  removeNode(id) {
    for (const [name] of this.stationsAt(id)) this.leaveStation(name, id);
    for (const key of ["nodes", "headings_deg", "levels", "remarks"]) this[key].delete(id);
    this.edges = this.edges.filter(({ start, end }) => start !== id && end !== id);
    this.left_out = this.left_out.filter(({ ids }) => !ids.includes(id));
  }

  /** A station goes with its last node. */
  leaveStation(name, id) {
    const station = this.stations.get(name);
    station.nodes = station.nodes.filter((each) => each !== id);
    if (!station.nodes.length) this.stations.delete(name);
  }

  connect(start, end) {
    if (!this.edges.some((edge) => edge.start === start && edge.end === end)) this.edges.push({ start, end, edge: {} });
  }

  /** The way back gets the edge's shape and limits, and none of its identity in the file. */
  addWayBack({ start, end, edge, loaded, unloaded }) {
    const { speed_m_s, clearance_m } = edge;
    const back = { start: end, end: start, loaded, unloaded, edge: { speed_m_s, clearance_m, curve: reversedCurve(edge.curve) } };
    this.edges.push(back);
    return back;
  }

  removeEdges(edges) {
    this.edges = this.edges.filter((edge) => !edges.includes(edge));
  }

  /** A new curve is a cubic that bows a little to the left, so that its handles can be seen. */
  setCurved(edge, isCurved) {
    const [, back] = this.lane(edge);
    const [[x0, y0], [x1, y1]] = [edge.start, edge.end].map((id) => placeOf(this.nodes.get(id)));
    const handle = (share) => [x0 + share * (x1 - x0) - (y1 - y0) / 6, y0 + share * (y1 - y0) + (x1 - x0) / 6];
    edge.edge.curve = isCurved ? { points: [[x0, y0], handle(1 / 3), handle(2 / 3), [x1, y1]], degree: 3 } : null;
    if (back) back.edge.curve = reversedCurve(edge.edge.curve);
  }

  moveHandle(edge, index, point) {
    const [, back] = this.lane(edge);
    const { points } = edge.edge.curve;
    points[index] = point;
    if (back) back.edge.curve.points[points.length - 1 - index] = [...point];
  }
}
