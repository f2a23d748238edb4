// Small helpers for every page. The scripts of a page are joined into one module.

const byId = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const placeOf = ({ x, y }) => [x, y];

/** The value of a variable in base.css. */
const theme = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** Children that are strings become text, never markup. */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function button(text, action) {
  const made = element("button", "", text);
  made.addEventListener("click", action);
  return made;
}

function swatch(colour, shape = "") {
  const made = element("span", `swatch ${shape}`);
  made.style.setProperty("--colour", `var(--${colour})`);
  return made;
}

function unpack(base64, Type = Float32Array) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return new Type(bytes.buffer);
}

/** Clears a canvas and gives its context, sharp on any screen and measured in CSS pixels. */
function freshContext(canvas) {
  const ratio = window.devicePixelRatio;
  canvas.width = Math.round(canvas.clientWidth * ratio);
  canvas.height = Math.round(canvas.clientHeight * ratio);
  const context = canvas.getContext("2d");
  context.scale(ratio, ratio);
  context.font = `11px ${theme("font")}`;
  context.lineCap = context.lineJoin = "round";
  return context;
}

/** Calls `draw` whenever the size of `watched`, or the colour scheme, changes. */
function redrawOnChange(watched, draw) {
  new ResizeObserver(draw).observe(watched);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
}

/** The first of 1, 2, 5, 10, 20… that is at least `least`. */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return [1, 2, 5, 10].find((factor) => factor * power >= least) * power;
}

/** A number without the noise in its last digits. */
const tidy = (value) => String(Number(value.toPrecision(13))).replace("-", "−");

/** Never "−0.00". */
const fixed = (value, digits = 2) => value.toFixed(digits).replace(/^-(?=[0.]+$)/, "").replace("-", "−");

/** Runs the action that `keys` has for a key, by its lower-case name. */
function onKeys(keys) {
  // Space presses a control that was reached by Tab. After a click on one, it still plays.
  let tabbed = false;
  document.addEventListener("pointerdown", () => (tabbed = false), true);
  document.addEventListener("keydown", (event) => {
    tabbed ||= event.key === "Tab";
    const action = keys[event.key.toLowerCase()];
    const pressesControl = event.key === " " && tabbed && event.target.matches("button, select, [type=checkbox]");
    if (!action || pressesControl || event.target.matches("[type=text]") || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    if (!event.repeat || event.key !== " ") action();
  });
}

/**
 * Follows a mouse or fingers on `surface`. Each move calls `moved({ x, y, right, down, spread, count })`:
 * where their middle is, how far it went, by what factor they spread, and how many there are.
 */
function onGesture(surface, moved) {
  const pointers = new Map();
  const grip = () => {
    const [first, second = first] = pointers.values();
    const [x, y] = [(first[0] + second[0]) / 2, (first[1] + second[1]) / 2];
    return { x, y, width: Math.max(Math.hypot(first[0] - second[0], first[1] - second[1]), 20) };
  };
  surface.addEventListener("pointerdown", (event) => {
    if (event.button || event.target.closest("button")) return;
    surface.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, [event.clientX, event.clientY]);
  });
  surface.addEventListener("pointermove", (event) => {
    if (!pointers.has(event.pointerId)) return;
    const before = grip();
    pointers.set(event.pointerId, [event.clientX, event.clientY]);
    const { x, y, width } = grip();
    const { left, top } = surface.getBoundingClientRect();
    const [right, down, spread] = [x - before.x, y - before.y, width / before.width];
    moved({ x: x - left, y: y - top, right, down, spread, count: pointers.size });
  });
  for (const end of ["pointerup", "pointercancel"]) {
    surface.addEventListener(end, (event) => pointers.delete(event.pointerId));
  }
}
