// The report of a log, a plan or two logs: puts the data on the map, the charts and the tables,
// and ties them to one moment.

const data = JSON.parse(byId("data").textContent);
const CLOSE_UP_S = 60;

/** Rows of x, y and heading. They come measured from the origin, to fit 32 bits. */
function unpackPoses(text) {
  const values = unpack(text ?? "");
  return Array.from({ length: values.length / 3 }, (_, row) => [
    values[3 * row] + data.origin_m[0],
    values[3 * row + 1] + data.origin_m[1],
    values[3 * row + 2],
  ]);
}

const times = unpack(data.t_s, Float64Array);
const runs = data.runs.map((run) => ({
  ...run,
  poses: unpackPoses(run.poses),
  truth: unpackPoses(run.truth),
  states: unpack(run.states, Uint8Array),
}));
const mask = data.map.floor && (await floorMask(data.map.floor.png));

function poseAt(poses, t) {
  const index = indexAt(times, t);
  const [from, to] = [poses[index], poses[index + 1]];
  if (!to || Number.isNaN(to[0])) return from;
  const share = (t - times[index]) / (times[index + 1] - times[index] || 1);
  const turn = Math.atan2(Math.sin(to[2] - from[2]), Math.cos(to[2] - from[2]));
  return [from[0] + share * (to[0] - from[0]), from[1] + share * (to[1] - from[1]), from[2] + share * turn];
}

function layers() {
  const { floor, graph, routes, clearances, planned, undriven, corners, fixes, refused_fixes: refused } = data.map;
  const lines = (width, dash) => (pen, items, colour) => pen.lines(items, colour, width, dash);
  const dots = (radius) => (pen, items, colour) => pen.dots(items, colour, radius);
  const given = (points) => points.filter((point) => !point.added);
  const named = given([...routes.flatMap((route) => [route[0], route.at(-1)]), ...corners, ...routes.flat()]);
  const reached = (kind) => corners.filter((corner) => corner.reached && corner.kind === kind).map(placeOf);
  const unreached = corners.filter((corner) => !corner.reached).map(placeOf);
  return [
    ...layerOf("clearance", "clearance", "band", clearances, (pen, items, colour) => {
      for (const [line, halfWidth] of items) pen.band(line, halfWidth, colour);
    }),
    ...layerOf("map", "wall", "band", mask ? [mask] : [], (pen, _, colour) => pen.floor(mask, floor, colour)),
    ...layerOf("simulated wall", "wall", "band", data.map.walls_x_m, (pen, items, colour) => {
      const [top, bottom] = [0, map.height].map((y) => map.toFloor([0, y])[1]);
      pen.lines(items.map((x) => [[x, top], [x, bottom]]), colour, 5);
    }),
    ...layerOf("graph", "graph", "", graph, lines(1)),
    ...layerOf("route", "route", "", routes, (pen, items, colour) => {
      pen.lines(items.map((route) => route.map(placeOf)), colour, 1);
      pen.dots(given(items.flat()).map(placeOf), colour, 2.5);
    }),
    ...layerOf("planned", "planned", "", planned, lines(7)),
    ...layerOf("planned, not driven", "route", "dashed", undriven, lines(2.5, [5, 6])),
    ...layerOf("fixes", "fix", "dot", fixes, dots(2)),
    ...runs.flatMap(({ name, colour, poses, truth }, index) => [
      ...layerOf(name, colour, "", [poses], lines(index || runs.length === 1 ? 2 : 4)),
      ...layerOf("truth", "truth", "", truth.length ? [truth] : [], lines(1.5, [2, 4])),
    ]),
    ...layerOf("refused fixes", "fail", "dot", refused, dots(2.5)),
    ...["arc", "chord", "stop"].flatMap((kind) => layerOf(kind, kind, "dot", reached(kind), dots(4.5))),
    ...layerOf("not reached", "route", "dot ring", unreached, (pen, items, colour) => pen.rings(items, colour, 5)),
    ...layerOf("failure began", "fail", "dot ring", data.marks, (pen, items, colour) => {
      pen.rings(items.map(placeOf), colour, 8, 2.5);
      for (const mark of items) pen.label(placeOf(mark), mark.text, colour);
    }),
    ...layerOf("names", "muted", "dot", named, (pen, items) => {
      const done = new Set();
      for (const node of items) {
        const key = `${node.x} ${node.y} ${node.id}`;
        if (!done.has(key)) pen.label(placeOf(node), node.id);
        done.add(key);
      }
    }),
  ];
}

const map = new MapView(byId("map"), byId("legend"));
map.setLayers(layers());
map.fit([...runs.flatMap((run) => [run.poses, run.truth]).flat(), ...data.map.routes.flat().map(placeOf)]);

const charts = data.charts.map((chart) => ({
  ...chart,
  lines: chart.lines.map((line) => ({ ...line, low: unpack(line.low), high: unpack(line.high ?? line.low) })),
}));
const troubles = [...data.holes, ...data.marks.map((mark) => [mark.t_s, mark.t_s])];
const timeline = new Timeline(byId("charts"), times, data.end_s, charts, troubles, seek);

/** As in the tables: rounded, and in the time zone of the computer that wrote the report. */
function wallClock(t) {
  const clock = data.local_zeros_s.findLast(([from]) => from <= t) ?? data.local_zeros_s[0];
  if (!clock) return "";
  return new Date((clock[1] + t + 0.005) * 1000).toISOString().slice(11, 22);
}

function stateOf(run, t) {
  const [x, y, heading] = poseAt(run.poses, t);
  if (Number.isNaN(x)) return "not recorded";
  const state = (data.state_names[run.states[indexAt(times, t)]] ?? "").replace("_", " ");
  if (runs.length > 1) return `${run.name[0]} ${state}`;
  return `${state} · ${fixed(x)}, ${fixed(y)} m, ${fixed((heading * 180) / Math.PI, 0)}°`;
}

let linking = null; // The address keeps the moment. A browser limits how often it may change.

function seek(t) {
  t = clamp(t, timeline.start, timeline.end);
  const [first] = runs;
  timeline.point(t);
  map.reveal(poseAt(first.truth.length ? first.truth : first.poses, t));
  map.animate((pen) => {
    for (const { name, poses, truth, footprint, colour } of runs) {
      if (truth.length) pen.robot(poseAt(truth, t), footprint, "truth");
      pen.robot(poseAt(poses, t), footprint, colour);
      if (runs.length > 1) pen.label(poseAt(poses, t), name[0], colour);
    }
  });
  byId("scrub").value = t;
  byId("clock").value = `${t.toFixed(2)} s`;
  byId("clock").setCustomValidity("");
  clearTimeout(linking);
  if (t !== timeline.start || location.hash) linking = setTimeout(() => history.replaceState(null, "", `#t=${t.toFixed(2)}`), 200);
  byId("wall").textContent = wallClock(t);
  byId("state").textContent = runs.map((run) => stateOf(run, t)).join(" · ");
}

/** Seconds, minutes and seconds, or h:mm:ss. Those with colons are the time of day, in a log that has one. */
function typedTime(text) {
  const parts = text.replace(",", ".").replace(/\s*s?\s*$/, "").split(":");
  if (parts.length > 3 || parts.some((part) => !part.trim())) return NaN;
  const isOfDay = parts.length > 1 && data.local_zeros_s.length > 0;
  if (isOfDay && parts.length === 2) parts.push("0");
  const seconds = parts.reduce((sum, part) => 60 * sum + Number(part), 0);
  if (!isOfDay) return seconds;
  const DAY_S = 86400;
  const ends = [...data.local_zeros_s.slice(1).map(([from]) => from), timeline.end];
  const moments = data.local_zeros_s.map(([from, zero]) => from + ((((seconds - zero - from) % DAY_S) + DAY_S) % DAY_S));
  return moments.find((t, index) => t <= ends[index]) ?? NaN;
}

function followLink() {
  const t = Number(new URLSearchParams(location.hash.slice(1)).get("t") || NaN);
  if (Number.isFinite(t)) jump(t);
}

/** With `place`, the map shows that, and not the robot. */
function jump(t, place) {
  if (timeline.to - timeline.from > 2 * CLOSE_UP_S) timeline.show(t - CLOSE_UP_S / 2, CLOSE_UP_S);
  play(false);
  seek(t);
  if (place) map.reveal(place);
  byId("map").scrollIntoView({ block: "nearest" });
}

let frame = null;

/** In real time, or faster if the stretch in view would take over half a minute. */
function play(on = frame === null) {
  cancelAnimationFrame(frame);
  frame = null;
  byId("play").textContent = on ? "Pause" : "Play";
  if (!on) return;
  if (timeline.now >= timeline.end) seek(timeline.start);
  let before = null;
  const advance = (now) => {
    const pace = Math.max((timeline.to - timeline.from) / 30, 1);
    seek(timeline.now + (pace * (now - (before ?? now))) / 1000);
    before = now;
    if (timeline.now < timeline.end) frame = requestAnimationFrame(advance);
    else play(false);
  };
  frame = requestAnimationFrame(advance);
}

function fillPage() {
  byId("kind").textContent = data.kind;
  byId("title").textContent = data.title;
  for (const [label, text] of data.facts) {
    byId("facts").append(element("div", "", element("dt", "", label), element("dd", "", text)));
  }
  byId("verdict").hidden = !data.verdict;
  byId("verdict").textContent = data.verdict;
  byId("verdict").classList.add(data.began_s === null ? "pass" : "fail");
  const cards = data.tables.filter((table) => table.rows.length).map((table) => [table, tableCard(table, jump)]);
  for (const [table, card] of cards) byId(table.place).append(card);
}

function listen() {
  const actions = {
    "play": () => play(),
    "zoom-in": () => timeline.zoom(0.5),
    "zoom-out": () => timeline.zoom(2),
    "zoom-all": () => timeline.show(timeline.start, Infinity),
    "verdict": () => (data.began_s === null ? byId("checks-card").scrollIntoView() : jump(data.began_s)),
  };
  for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
  Object.assign(byId("scrub"), { min: timeline.start, max: timeline.end });
  byId("scrub").addEventListener("input", (event) => seek(event.target.valueAsNumber));
  const clock = byId("clock");
  clock.addEventListener("focus", () => {
    play(false);
    clock.select();
  });
  clock.addEventListener("change", () => {
    const t = typedTime(clock.value);
    if (Number.isFinite(t)) return jump(t);
    clock.setCustomValidity("Type seconds, such as 1234, or a time within this log, such as 20:34.");
    clock.reportValidity();
  });
  addEventListener("hashchange", followLink);

  const step = (sign) => seek(timeline.now + (sign * (timeline.to - timeline.from)) / 200);
  onKeys({
    " ": actions.play,
    "+": actions["zoom-in"],
    "-": actions["zoom-out"],
    "arrowleft": () => step(-1),
    "arrowright": () => step(1),
  });
}

fillPage();
listen();
seek(timeline.start);
followLink();
document.body.ariaBusy = "false";
