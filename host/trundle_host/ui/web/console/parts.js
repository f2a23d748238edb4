// Small parts that the console's panels share.

const NOTICE_MS = 12000;
const TAP_PX = 6; // A pointer that goes further is dragging.

const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");
const degrees = (angle) => (angle * 180) / Math.PI;
const between = ([x0, y0], [x1, y1]) => Math.hypot(x1 - x0, y1 - y0);

function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

function onClick(id, action) {
  byId(id).addEventListener("click", action);
}

let noticeTimer = null;

/** `kind` is "fail", "warning" or "pass". Empty text takes the notice away. */
function notify(text, kind = "fail") {
  Object.assign(byId("notice"), { textContent: text, className: kind, hidden: !text });
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (byId("notice").hidden = true), NOTICE_MS);
}

/** Runs a call, and tells the user if it fails. `what` is the subject of that sentence. */
async function attempt(what, call) {
  try {
    notify("");
    await call();
    return true;
  } catch (error) {
    notify(sentence(`${what} failed: ${error.message}`));
    return false;
  }
}

/** Makes a job run one at a time. Calls that come meanwhile lead to one more run after it. */
function oneAtATime(job) {
  let [isRunning, isWanted] = [false, false];
  return async () => {
    isWanted = true;
    if (isRunning) return;
    isRunning = true;
    try {
      while (isWanted) {
        isWanted = false;
        await job();
      }
    } finally {
      isRunning = false;
    }
  };
}

/**
 * Tells the panel that `active()` gives of taps and drags on the map, in metres.
 * Its `grab(point, reach)` may give `{ move, drop, abandon }` to take a drag; any other drag pans.
 */
function onMapPointer(map, active) {
  const { container } = map;
  let press = null;
  const pointOf = (event) => {
    const { left, top } = container.getBoundingClientRect();
    return map.toFloor([event.clientX - left, event.clientY - top]);
  };
  const abandon = () => {
    press?.drag?.abandon();
    press = null;
  };
  container.addEventListener("pointerdown", (event) => {
    abandon(); // A second finger means a pinch.
    if (event.button || !event.isPrimary || event.target.closest("button")) return;
    const reach = (event.pointerType === "touch" ? 22 : 11) / map.scale;
    const from = [event.clientX, event.clientY];
    press = { id: event.pointerId, from, reach, drag: active().grab(pointOf(event), reach) };
    if (!press.drag) return;
    event.stopImmediatePropagation();
    container.setPointerCapture(event.pointerId);
  }, true);
  container.addEventListener("pointermove", (event) => {
    if (press?.id !== event.pointerId) return;
    press.hasMoved ||= between(press.from, [event.clientX, event.clientY]) > TAP_PX;
    if (press.hasMoved) press.drag?.move(pointOf(event));
  });
  container.addEventListener("pointerup", (event) => {
    if (press?.id !== event.pointerId) return;
    const { hasMoved, drag, reach } = press;
    press = null;
    if (hasMoved) drag?.drop();
    else active().tap(pointOf(event), reach);
  });
  container.addEventListener("pointercancel", abandon);
  // Two quick taps draw two things here, and must not also fit the map.
  container.addEventListener("dblclick", (event) => event.stopImmediatePropagation(), true);
}
