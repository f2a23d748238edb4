// Puts the console's parts together.

const map = new MapView(byId("map"), byId("legend"));
const link = new Link();
const draft = new Draft(link);
const watch = new Watch(link, map);
const drive = new Drive(link, map, watch, draft);
const editor = new Editor(link, map, draft);
new Jog(link, watch);
let floor = null;
let panel = drive;

function showPanel(chosen) {
  if (!draft.file) return;
  panel = chosen;
  document.body.classList.toggle("drawing", chosen === editor);
  for (const [id, each] of [["drive", drive], ["draw", editor]]) {
    byId(id).hidden = each !== chosen;
    byId(`show-${id}`).ariaPressed = each === chosen;
  }
  map.setLayers(siteLayers(floor, () => draft.drawing, [...watch.layers, ...chosen.layers]));
  drive.leave();
  if (chosen === editor) editor.enter();
  map.draw();
}

async function loadSite() {
  const site = await link.call("console.site");
  setText("robot", site.robot);
  document.title = `${site.robot} · Trundle console`;
  if (site.floor) floor = { ...site.floor, mask: await floorMask(site.floor.png) };
  await draft.load();
  showPanel(drive);
  const places = [...[...draft.drawing.nodes.values()].map(placeOf), ...(floor ? floorCorners(floor) : [])];
  const [x, y] = link.state?.pose ?? [0, 0];
  map.fit(places.length > 1 ? places : [[x - 4, y - 3], [x + 4, y + 3]]);
  document.body.ariaBusy = "false";
}

link.addEventListener("open", () => draft.file || attempt("Loading the layout", loadSite));
link.addEventListener("notice", (event) => notify(sentence(event.detail)));
onClick("notice", () => notify(""));
onClick("show-drive", () => showPanel(drive));
onClick("show-draw", () => showPanel(editor));
onMapPointer(map, () => panel);
drive.update();
watch.showFigures();
link.connect();
