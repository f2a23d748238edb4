// Small helpers for every page. The scripts of a page are joined into one module.

const byId = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** The value of a variable in base.css. */
const theme = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** Children that are strings become text, never markup. */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function swatch(colour, shape = "") {
  const made = element("span", `swatch ${shape}`);
  made.style.setProperty("--colour", `var(--${colour})`);
  return made;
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
