// Jogs the robot while a control is held, and never longer.

const JOG_M_S = 0.3;
const JOG_RAD_S = 0.8;
const JOGS = {
  "jog-forward": [JOG_M_S, 0],
  "jog-back": [-JOG_M_S, 0],
  "jog-left": [0, JOG_RAD_S],
  "jog-right": [0, -JOG_RAD_S],
};

class Jog {
  constructor(link, watch) {
    Object.assign(this, { link, watch });
    this.held = null; // The id of the control.
    this.run = oneAtATime(() => this.repeat());
    const release = () => this.hold(null);
    for (const id of Object.keys(JOGS)) {
      const control = byId(id);
      control.addEventListener("pointerdown", (event) => {
        if (event.button) return;
        control.setPointerCapture(event.pointerId); // So the release is heard, wherever it happens.
        this.hold(id);
      });
      control.addEventListener("keydown", (event) => [" ", "Enter"].includes(event.key) && !event.repeat && this.hold(id));
      control.addEventListener("contextmenu", (event) => event.preventDefault());
    }
    // Once the window is left or hidden, the release of the control might never be reported.
    for (const end of ["pointerup", "pointercancel", "keyup", "blur"]) addEventListener(end, release);
    document.addEventListener("visibilitychange", release);
    link.addEventListener("change", release);
  }

  hold(id) {
    this.held = id;
    for (const each of Object.keys(JOGS)) byId(each).ariaPressed = each === id;
    if (id) this.run();
  }

  /** Only one jog is on its way at a time, so a slow connection cannot store up motion. */
  async repeat() {
    const { link } = this;
    let hasJogged = false;
    await attempt("The jog", async () => {
      while (this.held) {
        if (!link.isLive) throw new Error("there is no live connection to the robot");
        const [v_m_s, w_rad_s] = JOGS[this.held];
        const pause = new Promise((done) => setTimeout(done, (1000 * Math.min(this.watch.view?.jog_timeout_s ?? 0.3, 0.3)) / 5));
        await link.call("jog", { v_m_s, w_rad_s });
        hasJogged = true;
        await pause;
      }
    }).then((succeeded) => succeeded || this.hold(null));
    // If this fails, the board ends the jog by itself.
    if (hasJogged) await link.call("jog", { v_m_s: 0, w_rad_s: 0 }).catch(() => {});
  }
}
