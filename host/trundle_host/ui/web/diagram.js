// The explorer's picture and table of one corner. Every point and length comes from the server.

/** A point that is some pixels from another, for a label. */
const nudged = (pen, [x, y], right, down) => [x + right / pen.map.scale, y - down / pen.map.scale];

function diagramLayers({ graph, fillet, hook, rejoin, plans, fallback, clearance_m, allowance_m }) {
  const { corner, path } = plans[fallback];
  const chord = plans.chord.corner;
  const others = Object.entries(plans).filter(([, plan]) => plan.length_m !== plans[fallback].length_m);
  const layer = (shown, name, colour, shape, draw) =>
    shown ? [{ name, colour, shape, draw: (pen) => draw(pen, colour) }] : [];
  return [
    ...layer(clearance_m !== null, "clearance", "clearance", "band", (pen, colour) => pen.band(graph, clearance_m, colour)),
    ...layer(allowance_m > 0, "room for the centre", "corridor", "band", (pen, colour) => pen.band(graph, allowance_m, colour)),
    ...layer(hook, "hook, if refitted", "hook", "band", (pen, colour) => {
      pen.lines([hook], colour, 9);
      pen.arrows([hook.slice(0, 2), hook], "fail", 2);
    }),
    ...layer(true, "graph edges", "route", "", (pen, colour) => {
      pen.lines([graph], colour, 2);
      pen.dots(graph, colour, 4);
    }),
    ...layer(fillet, "fillet construction", "arc", "dashed", (pen, colour) => {
      pen.circle(fillet.centre, fillet.radius_m, colour, 1, [4, 5]);
      pen.lines([[fillet.arc_start, fillet.centre, fillet.arc_end]], colour, 1, [1, 4]);
      pen.lines([[fillet.arc_start, graph[1], fillet.arc_end]], colour, 1, [1, 4]);
    }),
    ...layer(chord.kind === "chord", "ideal chord", "chord", "dashed", (pen, colour) => {
      pen.lines([[chord.chord_start, chord.chord_end]], colour, 1.5, [6, 5]);
    }),
    ...layer(others.length, "other fallbacks", "graph", "", (pen) => {
      for (const [name, plan] of others) pen.lines([plan.path], name, 1.25);
    }),
    ...layer(true, "smoother’s output", fallback, "", (pen, colour) => {
      pen.lines([path], colour, 3.5);
      if (corner.kind === "arc") pen.dots([corner.arc_start, corner.arc_end], colour, 4);
      if (corner.kind === "stop") pen.dots([graph[1]], colour, 6);
    }),
    ...layer(fillet, "centre, tangent points", "arc", "dot", (pen, colour) => {
      pen.dots([fillet.arc_start, fillet.arc_end, fillet.centre], colour, 4.5);
      pen.label(nudged(pen, fillet.arc_start, -34, 28), "arc_start", colour);
      for (const name of ["arc_end", "centre"]) pen.label(fillet[name], name, colour);
    }),
    ...layer(rejoin, "chord’s rejoin point", "chord", "dot ring", (pen, colour) => {
      // A ring, and its name a line lower: at a right angle it often lies on arc_end.
      pen.circle(rejoin, 7 / pen.map.scale, colour, 2);
      pen.label(nudged(pen, rejoin, 2, 24), "rejoin", colour);
    }),
    ...layer(true, "", "", "", (pen) => {
      pen.label(nudged(pen, graph[1], 2, 28), "apex", "muted");
      pen.label(graph[2], "goal", "muted");
    }),
  ];
}

/** What should be in view: the edges with their clearance, and the fillet unless it is huge. */
function diagramExtent({ graph, fillet, clearance_m }) {
  const construction = fillet?.tangent_m < 10 ? [fillet.arc_start, fillet.arc_end, fillet.centre] : [];
  if (fillet?.tangent_m < 10 && fillet.radius_m <= 2) construction.push([fillet.centre[0], 2 * fillet.centre[1]]);
  const pad = Math.min(clearance_m ?? 0, 1) / 2;
  return [...construction, ...graph.flatMap(([x, y]) => [[x - pad, y - pad], [x + pad, y + pad]])];
}

function numberRows({ fillet, plans, fallback, chord_lead_m }) {
  const { corner, length_m } = plans[fallback];
  const arc = corner.kind === "arc" ? corner : null;
  const cell = (value) => {
    const parts = [value ?? []].flat().map((part) => fixed(part));
    return element("td", "number", parts.length > 1 ? `(${parts.join(", ")})` : (parts[0] ?? "–"));
  };
  const room = (value) => {
    const made = cell(value);
    if (value >= 0.005) made.prepend("+");
    made.classList.toggle("lacking", value <= -0.005);
    return made;
  };
  const row = (name, ...cells) => element("tr", "", element("th", "", ...[name].flat()), ...cells);
  const both = (name, key, make = cell) => row(name, make(fillet?.[key]), make(arc?.[key]));
  return [
    both("radius", "radius_m"),
    both("tangent length t", "tangent_m"),
    both("arc_start", "arc_start"),
    both("arc_end", "arc_end"),
    both("centre", "centre"),
    both(["l", element("sub", "", "in"), " − t"], "room_m", room),
    row("chord lead", element("td"), cell(fillet ? chord_lead_m : undefined)),
    row("deviation", cell(fillet?.deviation_m), cell(corner.deviation_m)),
    row("path length", element("td"), cell(length_m)),
  ];
}
