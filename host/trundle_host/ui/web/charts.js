// Charts on one time axis. Each sample is a low and a high, so thinning never loses a peak.

const GUTTER = 52; // pixels left of the plot, for its figures
const DOT_LASTS = 200; // samples

/** The index of the last time that is not after `t`. */
function indexAt(times, t) {
  let [low, high] = [0, times.length - 1];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (times[middle] <= t) low = middle;
    else high = middle - 1;
  }
  return low;
}

class Chart {
  /** `lines` are `{ name, colour, low, high, dots, dashed }`; `limit` holds either way from zero. */
  constructor(container, { title, unit, digits, limit, lines }) {
    Object.assign(this, { unit, digits, limit, lines });
    this.readouts = lines.map(() => element("output"));
    const keys = lines.map((line, i) =>
      element("span", "", swatch(line.colour, line.dashed ? "dashed" : ""), element("span", "muted", `${line.name} `), this.readouts[i]),
    );
    container.append(element("div", "heading", element("b", "", title), ...keys));
    this.canvas = container.appendChild(element("canvas"));
    this.canvas.setAttribute("role", "img");
    this.canvas.setAttribute("aria-label", title);
    [this.least, this.most] = [0, limit ?? 10 ** (2 - digits)]; // never so tight that noise fills it
    for (const { low, high } of lines) {
      for (const value of low) if (value < this.least) this.least = value;
      for (const value of high) if (value > this.most) this.most = value;
    }
    if (limit && this.least < -limit / 100) this.least = Math.min(this.least, -limit);
  }

  read(index) {
    this.lines.forEach(({ low, high, dots }, i) => {
      // Dots are rare, so their readout is the latest.
      let at = index;
      while (dots && at > 0 && index - at < DOT_LASTS && Number.isNaN(low[at])) at--;
      // A sample of a long log stands for several ticks, so it reads as their range.
      const range = [...new Set([low[at], high[at]].map((value) => fixed(value, this.digits)))].join(" to ");
      this.readouts[i].value = Number.isNaN(low[at]) ? "–" : `${range} ${this.unit}`;
    });
  }

  draw(timeline) {
    const context = freshContext(this.canvas);
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const toY = (value) => height - 6 - ((value - this.least) / (this.most - this.least || 1)) * (height - 12);
    const rule = (x0, y0, x1, y1, colour, dash = []) => {
      context.strokeStyle = theme(colour);
      context.setLineDash(dash);
      context.beginPath();
      context.moveTo(x0, y0);
      context.lineTo(x1, y1);
      context.stroke();
      context.setLineDash([]);
    };
    for (const [t] of timeline.gridTimes()) rule(timeline.toX(t), 2, timeline.toX(t), height - 2, "grid");

    const levels = this.limit ? [0, this.limit, -this.limit] : [0];
    const written = [];
    context.textAlign = "right";
    context.textBaseline = "middle";
    context.fillStyle = theme("muted");
    for (const value of [...levels, this.most, this.least]) {
      const y = toY(value);
      if (value < this.least) continue;
      if (levels.includes(value)) rule(GUTTER, y, width, y, value ? "route" : "rule", value ? [3, 4] : []);
      if (written.some((other) => Math.abs(other - y) < 12)) continue;
      context.fillText(tidy(Number(value.toPrecision(3))), GUTTER - 8, y);
      written.push(y);
    }

    context.beginPath();
    context.rect(GUTTER, 0, width, height);
    context.clip();
    context.fillStyle = theme("fail");
    context.globalAlpha = 0.3;
    for (const [from, to] of timeline.troubles) {
      context.fillRect(timeline.toX(from) - 1, 0, timeline.toX(to) - timeline.toX(from) + 2, height);
    }
    context.globalAlpha = 1;
    for (const line of this.lines.toReversed()) this.trace(context, timeline, line, toY);
  }

  /** One stroke for each pixel column, from the lowest to the highest sample in it. */
  trace(context, timeline, { colour, low, high, dots, dashed }, toY) {
    const { times } = timeline;
    const last = Math.min(indexAt(times, timeline.to) + 1, times.length - 1);
    context.beginPath();
    let joined = false;
    for (let index = indexAt(times, timeline.from); index <= last; ) {
      const x = timeline.toX(times[index]);
      let [least, most] = [Infinity, -Infinity];
      for (; index <= last && timeline.toX(times[index]) < x + 1; index++) {
        if (low[index] < least) least = low[index];
        if (high[index] > most) most = high[index];
      }
      if (least <= most) {
        const ends = joined && toY(most) > this.lastY ? [most, least] : [least, most];
        if (!joined) context.moveTo(x - 0.01, toY(ends[0]));
        for (const value of ends) context.lineTo(x, (this.lastY = toY(value)));
      }
      joined = least <= most && !dots;
    }
    context.strokeStyle = theme(colour);
    context.lineWidth = dots ? 3 : dashed ? 1 : 1.5;
    context.setLineDash(dashed ? [3, 4] : []);
    context.stroke();
  }
}

class Timeline {
  /** `troubles` are stretches of time to mark. `seek` is told where the user points. */
  constructor(container, times, end, charts, troubles, seek) {
    Object.assign(this, { container, times, end, troubles });
    this.start = this.now = times[0];
    [this.from, this.to] = [this.start, end];
    this.charts = charts.map((chart) => new Chart(container, chart));
    this.axis = container.appendChild(element("canvas", "axis"));
    this.cursor = container.appendChild(element("div", "cursor"));
    this.width = container.clientWidth;

    const timeAt = (x) => this.from + clamp((x - GUTTER) / (this.width - GUTTER), 0, 1) * (this.to - this.from);
    const timeOf = (event) => timeAt(event.clientX - container.getBoundingClientRect().left);
    // A finger that lands here may mean to scroll the page, so only a tap or a sideways drag seeks.
    let pinched = false;
    container.addEventListener("pointerdown", (event) => {
      pinched = !event.isPrimary;
      if (event.pointerType === "mouse") seek(timeOf(event));
    });
    container.addEventListener("click", (event) => pinched || seek(timeOf(event)));
    onGesture(container, ({ x, right, down, spread, count }) => {
      if (count > 1) {
        const span = this.to - this.from;
        this.show(this.from - (right * span) / (this.width - GUTTER), span);
        this.zoom(1 / spread, timeAt(x));
      } else if (!pinched && Math.abs(right) > Math.abs(down)) seek(timeAt(x));
    });
    container.addEventListener("wheel", (event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoom(Math.exp(event.deltaY / 200), timeOf(event));
    }, { passive: false });
    redrawOnChange(container, () => this.draw());
  }

  toX(t) {
    return GUTTER + ((t - this.from) / (this.to - this.from || 1)) * (this.width - GUTTER);
  }

  zoom(factor, about = this.now) {
    const span = Math.max((this.to - this.from) * factor, 0.2);
    this.show(about - (span * (about - this.from)) / (this.to - this.from || 1), span);
  }

  show(from, span) {
    span = Math.min(span, this.end - this.start);
    this.from = clamp(from, this.start, this.end - span);
    this.to = this.from + span;
    this.draw();
  }

  /** Moves the cursor, and the charts after it if it would leave them. */
  point(t) {
    this.now = t;
    const span = this.to - this.from;
    if (t < this.from || t > this.to + 1e-6) this.show(t - span / 2, span);
    this.cursor.style.left = `${this.toX(t)}px`;
    for (const chart of this.charts) chart.read(indexAt(this.times, t));
  }

  /** Round times in view, each with its label. A clock such as Unix time counts from the start. */
  gridTimes() {
    const zero = this.start > 1e5 ? this.start : 0;
    const step = roundStep((80 * (this.to - this.from || 1)) / Math.max(this.width - GUTTER, 80));
    const found = [];
    for (let n = Math.ceil((this.from - zero) / step); zero + n * step <= this.to; n++) {
      found.push([zero + n * step, `${zero ? "+" : ""}${tidy(n * step)} s`]);
    }
    return found;
  }

  draw() {
    this.width = this.container.clientWidth;
    for (const chart of this.charts) chart.draw(this);
    const context = freshContext(this.axis);
    context.fillStyle = theme("muted");
    context.textAlign = "center";
    for (const [t, label] of this.gridTimes()) {
      if (this.toX(t) < this.width - 18) context.fillText(label, this.toX(t), 15);
    }
    this.cursor.style.left = `${clamp(this.toX(this.now), GUTTER, this.width)}px`;
  }
}
