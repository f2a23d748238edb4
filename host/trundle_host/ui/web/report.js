// The report of a log or a plan: puts the data on the map, the charts and the tables, and ties
// them to one moment.

const data = JSON.parse(byId("data").textContent);
const ROWS_AT_ONCE = 200;
const CLOSE_UP_S = 60;

function unpack(base64, Type = Float32Array) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return new Type(bytes.buffer);
}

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
const poses = unpackPoses(data.poses);
const truth = unpackPoses(data.truth);
const states = unpack(data.states, Uint8Array);
const failures = data.checks.filter((check) => check.status === "fail");

function poseAt(track, t) {
  const index = indexAt(times, t);
  const [from, to] = [track[index], track[index + 1]];
  if (!to || Number.isNaN(to[0])) return from;
  const share = (t - times[index]) / (times[index + 1] - times[index] || 1);
  const turn = Math.atan2(Math.sin(to[2] - from[2]), Math.cos(to[2] - from[2]));
  return [from[0] + share * (to[0] - from[0]), from[1] + share * (to[1] - from[1]), from[2] + share * turn];
}

function layers() {
  const { graph, routes, clearances, planned, fixes, refused_fixes: refused } = data.map;
  const layer = (name, colour, shape, items, draw) =>
    items.length ? [{ name, colour, shape, draw: (pen) => draw(pen, items, colour) }] : [];
  const lines = (width, dash) => (pen, items, colour) => pen.lines(items, colour, width, dash);
  const dots = (radius) => (pen, items, colour) => pen.dots(items, colour, radius);
  const at = ({ x, y }) => [x, y];
  const turning = data.corners.filter((corner) => corner.kind !== "straight");
  const named = [...routes.flatMap((route) => [route[0], route.at(-1)]), ...turning, ...routes.flat()];
  return [
    ...layer("clearance", "clearance", "band", clearances, (pen, items, colour) => {
      for (const [line, halfWidth] of items) pen.band(line, halfWidth, colour);
    }),
    ...layer("graph", "graph", "", graph, lines(1)),
    ...layer("route", "route", "", routes, (pen, items, colour) => {
      pen.lines(items.map((route) => route.map(at)), colour, 1);
      pen.dots(items.flat().map(at), colour, 2.5);
    }),
    ...layer("planned", data.driven ? "planned" : "driven", "", planned, lines(data.driven ? 7 : 2.5)),
    ...layer("fixes", "fix", "dot", fixes, dots(2)),
    ...layer("driven", "driven", "", data.driven ? [poses] : [], lines(2)),
    ...layer("truth", "truth", "", truth.length ? [truth] : [], lines(1.25, [2, 5])),
    ...layer("refused fixes", "fail", "dot", refused, dots(2.5)),
    ...["arc", "chord", "stop"].flatMap((kind) =>
      layer(kind, kind, "dot", turning.filter((corner) => corner.kind === kind).map(at), dots(4.5)),
    ),
    ...layer("failed check", "fail", "dot", failures.map((check) => poseAt(poses, check.t_s)), dots(6)),
    ...layer("names", "muted", "dot", named, (pen, items) => {
      for (const node of items) pen.label(at(node), node.id ?? node.node);
    }),
  ];
}

const map = new MapView(byId("map"), byId("legend"));
map.setLayers(layers());
map.fit([...poses, ...truth, ...data.map.routes.flat().map(({ x, y }) => [x, y])]);

const charts = data.charts.map((chart) => ({
  ...chart,
  lines: chart.lines.map((line) => ({ ...line, low: unpack(line.low), high: unpack(line.high ?? line.low) })),
}));
const troubles = [...data.holes, ...failures.map((check) => [check.t_s, check.t_s])];
const timeline = new Timeline(byId("charts"), times, data.end_s, charts, troubles, seek);

function seek(t) {
  t = clamp(t, timeline.start, timeline.end);
  const pose = poseAt(poses, t);
  const known = !Number.isNaN(pose[0]);
  timeline.point(t);
  map.reveal(pose);
  map.animate((pen) => {
    if (truth.length) pen.robot(poseAt(truth, t), data.footprint_m, "truth");
    pen.robot(pose, data.footprint_m, "driven");
  });
  const place = `${fixed(pose[0])}, ${fixed(pose[1])} m, ${fixed((pose[2] * 180) / Math.PI, 0)}°`;
  const state = data.state_names[states[indexAt(times, t)]] ?? "";
  byId("scrub").value = t;
  byId("clock").value = `${t.toFixed(2)} s`;
  byId("state").textContent = known ? `${state.replace("_", " ")} · ${place}` : "not recorded";
}

function jump(t) {
  if (timeline.to - timeline.from > 2 * CLOSE_UP_S) timeline.show(t - CLOSE_UP_S / 2, CLOSE_UP_S);
  seek(t);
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

function row(t, ...cells) {
  const made = element("tr", "", ...cells.map((cell) => (cell.tagName === "TD" ? cell : element("td", "", cell))));
  if (t !== null) {
    made.tabIndex = 0;
    made.addEventListener("click", () => jump(t));
    made.addEventListener("keydown", (event) => event.key === "Enter" && jump(t));
  }
  return made;
}

const badge = (word) => element("span", `badge ${word}`, word);
const figure = (value, digits, unit) =>
  element("td", "number", value === null ? "" : `${value.toFixed(digits)} ${unit}`);

function showMoreCorners() {
  const shown = byId("corners").children.length;
  for (const corner of data.corners.slice(shown, shown + ROWS_AT_ONCE)) {
    const radius = figure(corner.kind === "arc" ? corner.radius_m : null, 3, "m");
    const deviation = figure(corner.kind === "straight" ? null : corner.deviation_m, 3, "m");
    const when = figure(corner.t_s, 2, "s");
    byId("corners").append(row(corner.t_s, corner.node, badge(corner.kind), when, radius, deviation, corner.why));
  }
  byId("more").hidden = shown + ROWS_AT_ONCE >= data.corners.length;
}

function fillPage() {
  byId("kind").textContent = data.driven ? "report" : "plan";
  byId("title").textContent = data.title;
  for (const [label, text] of data.facts) {
    byId("facts").append(element("div", "", element("dt", "", label), element("dd", "", text)));
  }
  byId("verdict").hidden = byId("checks-card").hidden = !data.checks.length;
  byId("verdict").textContent = data.verdict;
  byId("verdict").classList.add(failures.length ? "fail" : "pass");
  for (const { rule, status, t_s: t, detail } of new Set([...failures, ...data.checks])) {
    byId("checks").append(row(t, rule.replaceAll("_", " "), badge(status), figure(t, 2, "s"), detail));
  }
  byId("corners-card").hidden = !data.corners.length;
  byId("tally").textContent = data.tally;
  showMoreCorners();
}

function listen() {
  const actions = {
    "play": () => play(),
    "zoom-in": () => timeline.zoom(0.5),
    "zoom-out": () => timeline.zoom(2),
    "zoom-all": () => timeline.show(timeline.start, Infinity),
    "more": showMoreCorners,
    "verdict": () => (failures.length ? jump(failures[0].t_s) : byId("checks-card").scrollIntoView()),
  };
  for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
  Object.assign(byId("scrub"), { min: timeline.start, max: timeline.end });
  byId("scrub").addEventListener("input", (event) => seek(event.target.valueAsNumber));

  const step = (sign) => seek(timeline.now + (sign * (timeline.to - timeline.from)) / 200);
  const keys = {
    " ": actions.play,
    "+": actions["zoom-in"],
    "-": actions["zoom-out"],
    "ArrowLeft": () => step(-1),
    "ArrowRight": () => step(1),
  };
  document.addEventListener("keydown", (event) => {
    const pressesControl = event.key === " " && event.target.matches("button, [type=checkbox]");
    if (!keys[event.key] || pressesControl || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key]();
  });
}

fillPage();
listen();
seek(timeline.start);
