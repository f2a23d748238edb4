// A layout on its map. Choosing a problem marks its place.

const data = JSON.parse(byId("data").textContent);
const mask = data.floor && (await floorMask(data.floor.png));

function layers() {
  const edges = (width) => (pen, items, colour) => {
    pen.lines(items.map((edge) => edge.points), colour, width);
    pen.arrows(items.filter((edge) => edge.one_way).map((edge) => edge.points), colour, width);
  };
  return [
    ...layerOf("map", "wall", "band", mask ? [mask] : [], (pen, _, colour) => pen.floor(mask, data.floor, colour)),
    ...layerOf("edges", "driven", "", data.edges, edges(1.5)),
    ...layerOf("blocked edges", "fail", "", data.edges.filter((edge) => edge.faulty), edges(2.5)),
    ...layerOf("nodes", "route", "dot", data.nodes, (pen, items, colour) => pen.dots(items.map(placeOf), colour, 3)),
    ...layerOf("stations", "fix", "dot", data.stations, (pen, items, colour) => {
      pen.dots(items.map(placeOf), colour, 6);
      for (const station of items) pen.label(placeOf(station), station.id, colour);
    }),
    ...layerOf("problems", "fail", "dot ring", data.problems, (pen, items, colour) => pen.rings(items.map(placeOf), colour, 7)),
    ...layerOf("names", "muted", "dot", data.nodes, (pen, items) => {
      for (const node of items) pen.label(placeOf(node), node.id);
    }),
  ];
}

const map = new MapView(byId("map"), byId("legend"));
map.setLayers(layers());
map.fit([...data.nodes.map(placeOf), ...data.edges.flatMap((edge) => edge.points)]);

const count = data.problems.length;
byId("title").textContent = data.title;
byId("count").textContent = `${count || "No"} problem${count === 1 ? "" : "s"}`;
for (const problem of data.problems) {
  const mark = () => {
    map.reveal(placeOf(problem));
    map.animate((pen) => pen.rings([placeOf(problem)], "fail", 14, 3));
  };
  byId("problems").append(element("li", "", button(problem.message, mark)));
}
