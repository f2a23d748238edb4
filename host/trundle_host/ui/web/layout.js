// A layout on its map. Choosing a problem marks its place.

const data = JSON.parse(byId("data").textContent);
const png = data.floor && Uint8Array.from(atob(data.floor.png), (char) => char.charCodeAt(0));
const mask = png && (await floorMask(png));
const at = ({ x, y }) => [x, y];

function layers() {
  const layer = (name, colour, shape, items, draw) =>
    items.length ? [{ name, colour, shape, draw: (pen) => draw(pen, items, colour) }] : [];
  const edges = (width) => (pen, items, colour) => {
    pen.lines(items.map((edge) => edge.points), colour, width);
    pen.arrows(items.filter((edge) => edge.one_way).map((edge) => edge.points), colour, width);
  };
  return [
    ...layer("map", "wall", "band", mask ? [mask] : [], (pen, _, colour) => pen.floor(mask, data.floor, colour)),
    ...layer("edges", "driven", "", data.edges, edges(1.5)),
    ...layer("blocked edges", "fail", "", data.edges.filter((edge) => edge.faulty), edges(2.5)),
    ...layer("nodes", "route", "dot", data.nodes, (pen, items, colour) => pen.dots(items.map(at), colour, 3)),
    ...layer("stations", "fix", "dot", data.stations, (pen, items, colour) => {
      pen.dots(items.map(at), colour, 6);
      for (const station of items) pen.label(at(station), station.id, colour);
    }),
    ...layer("problems", "fail", "dot ring", data.problems, (pen, items, colour) => pen.rings(items.map(at), colour, 7)),
    ...layer("names", "muted", "dot", data.nodes, (pen, items) => {
      for (const node of items) pen.label(at(node), node.id);
    }),
  ];
}

const map = new MapView(byId("map"), byId("legend"));
map.setLayers(layers());
map.fit([...data.nodes.map(at), ...data.edges.flatMap((edge) => edge.points)]);

const count = data.problems.length;
byId("title").textContent = data.title;
byId("count").textContent = `${count || "No"} problem${count === 1 ? "" : "s"}`;
for (const problem of data.problems) {
  const button = element("button", "", problem.message);
  button.addEventListener("click", () => {
    map.reveal(at(problem));
    map.animate((pen) => pen.rings([at(problem)], "fail", 14, 3));
  });
  byId("problems").append(element("li", "", button));
}
