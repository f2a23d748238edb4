// The explorer's controls: each change is put to the firmware, and its answer is shown.

const data = JSON.parse(byId("data").textContent);
const SETTLED_MS = 120; // a drive is asked for once the controls have been still this long

const form = byId("scene");
const map = new MapView(byId("map"), byId("legend"));
const player = new Player(map, data);

function setScene(values) {
  for (const name of Object.keys(data.sliders)) if (name in values) form.elements[name].value = values[name];
  if ("fallback" in values) form.elements.fallback.value = values.fallback;
  byId("known").checked = "clearance_m" in values;
}

const written = (name, value) =>
  name.endsWith("_deg") ? `${value}°` : `${fixed(value)} ${name.endsWith("_m_s") ? "m/s" : "m"}`;

/** Writes each slider's value beside it, and gives the scene as a query. */
function readScene() {
  byId("clearance_m").disabled = !byId("known").checked;
  for (const output of form.querySelectorAll("output")) {
    const { name, disabled, valueAsNumber: value } = byId(output.htmlFor.value);
    output.value = disabled ? "unknown" : written(name, value);
  }
  return String(new URLSearchParams(new FormData(form)));
}

async function ask(path, query) {
  const response = await fetch(`${path}?${query}`).catch(() => {
    throw new Error("The server does not answer. Start trundle explore again.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** Runs `job` for one request at a time. Of those that come meanwhile, only the newest is kept. */
function newestOnly(job) {
  let [waiting, busy] = [null, false];
  return async (...request) => {
    waiting = request;
    if (busy) return;
    for (busy = true; waiting; ) {
      const next = waiting;
      waiting = null;
      await job(...next).catch((error) => say(error.message, "fail"));
    }
    busy = false;
  };
}

function say(text, tone) {
  byId("sentence").textContent = text;
  byId("sentence").className = `card ${tone}`;
}

let current = ""; // the query that the controls state
let settling = 0;

const showRuns = newestOnly(async (query, diagram) => {
  if (query !== current) return;
  const runs = await ask("runs", query);
  if (query !== current) return;
  player.load(runs, diagram.fallback);
  byId("costs").replaceChildren(...costRows(diagram, runs));
  byId("trade").textContent = tradeOff(diagram, runs);
  byId("run").ariaBusy = "false";
  history.replaceState(null, "", `#${query}`);
});

const showDiagram = newestOnly(async (query) => {
  const diagram = await ask("diagram", query);
  say(diagram.sentence, diagram.plans[diagram.fallback].corner.kind);
  for (const button of document.querySelectorAll("[data-case]")) {
    button.ariaPressed = String(button.dataset.case === diagram.case);
  }
  byId("numbers").replaceChildren(...numberRows(diagram));
  byId("run").ariaBusy = "true";
  player.park(diagram.start, diagram.fallback);
  map.setLayers(diagramLayers(diagram));
  if (map.moved) map.draw();
  else map.fit(diagramExtent(diagram));
  clearTimeout(settling);
  settling = setTimeout(showRuns, SETTLED_MS, query, diagram);
});

function update() {
  notify("");
  byId("run").ariaBusy = "true";
  showDiagram((current = readScene()));
}

function pickCase(letter) {
  setScene(data.cases[letter]);
  map.moved = false;
  update();
}

/** What the controls made of a value in the address, if they could not take it as it is. */
function objection(name, asked) {
  const control = [...Object.keys(data.sliders), "fallback"].includes(name) && form.elements[name];
  if (!control) return `The address has “${name}”, which is not a setting of this page.`;
  const start = `The address asks for ${name}=${asked}`;
  if (name === "fallback") return control.value === asked ? "" : `${start}; there is no such fallback, so ${control.value} is shown.`;
  if (asked.trim() && Number(asked) === control.valueAsNumber) return "";
  const [least, most, step] = data.sliders[name];
  return `${start}; the slider goes from ${least} to ${most} in steps of ${step}, so ${written(name, control.valueAsNumber)} is shown.`;
}

function notify(text) {
  byId("notice").textContent = text;
  byId("notice").hidden = !text;
}

/** The address holds the scene, so that a link shows the same corner. */
function followAddress() {
  const linked = [...new URLSearchParams(location.hash.slice(1))];
  const usable = linked.filter(([name, text]) => name === "fallback" || (text.trim() && Number.isFinite(Number(text))));
  const { clearance_m, ...reference } = data.cases.A;
  setScene({ ...data.cases.A, fallback: data.fallback });
  if (linked.length) setScene({ ...reference, ...Object.fromEntries(usable) });
  update();
  notify(linked.map(([name, text]) => objection(name, text)).filter(Boolean).join(" "));
}

function listen() {
  form.addEventListener("input", update);
  window.addEventListener("hashchange", followAddress);
  byId("play").addEventListener("click", () => player.play());
  byId("restart").addEventListener("click", () => player.seek(0));
  const keys = { " ": () => player.play(), "r": () => player.seek(0) };
  for (const button of document.querySelectorAll("[data-case]")) {
    const pick = () => pickCase(button.dataset.case);
    keys[button.dataset.case.toLowerCase()] = pick;
    button.addEventListener("click", pick);
  }
  onKeys(keys);
}

for (const [name, [min, max, step]] of Object.entries(data.sliders)) Object.assign(byId(name), { min, max, step });
byId("source").textContent = `Planned and driven by the firmware on ${data.where}, for ${data.robot}, in simulation.`;
listen();
followAddress();
