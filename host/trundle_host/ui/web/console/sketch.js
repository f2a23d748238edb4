// The layers that show the floor and a layout on the map.

/** Names come last, so that they lie on top of what each panel adds in `middle`. */
function siteLayers(floor, drawing, middle) {
  const stationPlaces = () =>
    [...drawing().stations].flatMap(([name, { nodes }]) => nodes.map((id) => [name, placeOf(drawing().nodes.get(id)), id]));
  const drawEdges = (pen) => {
    const { edges } = drawing();
    const pairs = new Set(edges.map(({ start, end }) => JSON.stringify([start, end])));
    const outlines = edges.map((edge) => drawing().outline(edge));
    pen.lines(outlines, "route", 1.25);
    pen.arrows(outlines.filter((_, at) => !pairs.has(JSON.stringify([edges[at].end, edges[at].start]))), "route", 1.5);
  };
  const drawNames = (pen) => {
    const stations = stationPlaces();
    for (const [name, place] of stations) pen.label(place, name);
    const named = new Set(stations.filter(([name, , id]) => name === id).map(([name]) => name));
    for (const node of drawing().nodes.values()) if (!named.has(node.id)) pen.label(placeOf(node), node.id, "muted");
  };
  return [
    ...(floor ? [{ name: "map", colour: "wall", shape: "band", draw: (pen) => pen.floor(floor.mask, floor, "wall") }] : []),
    ...middle.filter((layer) => layer.isUnder),
    { name: "edges", colour: "route", draw: drawEdges },
    { draw: (pen) => pen.dots([...drawing().nodes.values()].map(placeOf), "route", 3.5) },
    { name: "stations", colour: "fix", shape: "dot", draw: (pen) => pen.dots(stationPlaces().map(([, place]) => place), "fix", 6) },
    ...middle.filter((layer) => !layer.isUnder),
    { name: "names", colour: "muted", shape: "dot", draw: drawNames },
  ];
}

function floorCorners({ origin: [x, y, yaw], resolution_m, width, height }) {
  const [cos, sin] = [Math.cos(yaw) * resolution_m, Math.sin(yaw) * resolution_m];
  return [[0, 0], [width, 0], [0, height], [width, height]].map(([i, j]) => [x + i * cos - j * sin, y + i * sin + j * cos]);
}
