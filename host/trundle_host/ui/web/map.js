// A floor plan that pans and zooms. It knows shapes in metres, and nothing of logs or plans.

/** Draws in metres, with widths in pixels. Colours are names of variables in base.css. */
class Pen {
  constructor(map, canvas) {
    this.map = map;
    this.context = freshContext(canvas);
    this.labelled = [];
  }

  /** Each line is a list of [x, y]. A point with NaN in it lifts the pen. */
  lines(lines, colour, width, dash = []) {
    const { context } = this;
    context.beginPath();
    for (const line of lines) {
      let last = null;
      line.forEach((point, index) => {
        const [x, y] = this.map.toScreen(point);
        if (Number.isNaN(x)) last = null;
        else if (!last) context.moveTo(...(last = [x, y]));
        // Steps under a pixel show nothing, and a long log has a great many.
        else if (Math.hypot(x - last[0], y - last[1]) >= 1 || index === line.length - 1) {
          context.lineTo(...(last = [x, y]));
        }
      });
    }
    this.stroke(colour, width, dash);
  }

  /** The floor within `halfWidth` metres of a line. */
  band(line, halfWidth, colour) {
    this.lines([line], colour, 2 * halfWidth * this.map.scale);
  }

  circle(centre, radius, colour, width, dash = []) {
    this.context.beginPath();
    this.context.arc(...this.map.toScreen(centre), radius * this.map.scale, 0, 2 * Math.PI);
    this.stroke(colour, width, dash);
  }

  dots(points, colour, radius) {
    const { context } = this;
    const taken = new Set();
    context.fillStyle = theme(colour);
    for (const point of points) {
      const [x, y] = this.map.toScreen(point);
      const pixel = Math.round(x) * 1e5 + Math.round(y);
      if (!this.map.shows(point) || taken.has(pixel)) continue;
      taken.add(pixel);
      context.beginPath();
      context.arc(x, y, radius, 0, 2 * Math.PI);
      context.fill();
    }
  }

  /** Leaves out a label that would cover an earlier one. */
  label(point, text, colour = "ink") {
    if (!this.map.shows(point)) return;
    const { context } = this;
    const [x, y] = this.map.toScreen(point);
    const shown = text.length > 24 ? `${text.slice(0, 23)}…` : text;
    const width = context.measureText(shown).width;
    const left = x + 8 + width > this.map.container.clientWidth ? x - 8 - width : x + 8;
    const covers = ([l, w, top]) => left < l + w + 4 && l < left + width + 4 && Math.abs(top - y) < 13;
    if (this.labelled.some(covers)) return;
    this.labelled.push([left, width, y]);
    context.strokeStyle = theme("card");
    context.lineWidth = 3;
    context.strokeText(shown, left, y - 8);
    context.fillStyle = theme(colour);
    context.fillText(shown, left, y - 8);
  }

  /** Its footprint to scale, but never too small to see, and an arrow for its heading. */
  robot([x, y, heading], footprint, colour) {
    const { context } = this;
    const radius = Math.max(footprint * this.map.scale, 9);
    const arrow = Math.min(radius * 0.7, 14);
    context.save();
    context.translate(...this.map.toScreen([x, y]));
    context.rotate(-heading);
    context.fillStyle = theme(colour);
    context.beginPath();
    context.arc(0, 0, radius, 0, 2 * Math.PI);
    this.stroke(colour, 1.5);
    context.globalAlpha = 0.15;
    context.fill();
    context.globalAlpha = 1;
    context.beginPath();
    for (const [along, aside] of [[1, 0], [-0.7, 0.7], [-0.3, 0], [-0.7, -0.7]]) {
      context.lineTo(along * arrow, aside * arrow);
    }
    context.fill();
    context.restore();
  }

  stroke(colour, width, dash = []) {
    this.context.strokeStyle = theme(colour);
    this.context.lineWidth = width;
    this.context.setLineDash(dash);
    this.context.stroke();
    this.context.setLineDash([]);
  }
}

/**
 * Layers are `{ name, colour, shape, draw(pen) }`, and are drawn only when the view changes.
 * What moves goes on a canvas of its own, through `animate`.
 */
class MapView {
  constructor(container, legend) {
    this.container = container;
    this.legend = legend;
    this.still = container.appendChild(element("canvas"));
    this.moving = container.appendChild(element("canvas"));
    this.layers = [];
    this.hiddenNames = new Set();
    this.drawMoving = () => {};
    this.bounds = [-1, -1, 1, 1];
    this.home(); // now, as a robot may be drawn before the first resize is reported
    this.listen();
    redrawOnChange(container, () => (this.moved ? this.draw() : this.home()));
  }

  setLayers(layers) {
    this.layers = layers;
    this.legend.replaceChildren(...layers.filter((layer) => layer.name).map((layer) => this.key(layer)));
  }

  /** Makes these points the view that a double click returns to. */
  fit(points) {
    let [left, bottom, right, top] = [Infinity, Infinity, -Infinity, -Infinity];
    for (const [x, y] of points) {
      if (Number.isNaN(x)) continue;
      [left, right] = [Math.min(left, x), Math.max(right, x)];
      [bottom, top] = [Math.min(bottom, y), Math.max(top, y)];
    }
    if (left <= right) this.bounds = [left, bottom, right, top];
    this.home();
  }

  animate(draw) {
    this.drawMoving = draw;
    draw(new Pen(this, this.moving));
  }

  /** Pans only if the point is out of sight. */
  reveal(point) {
    if (Number.isNaN(point[0]) || this.shows(point)) return;
    this.centre = point.slice(0, 2);
    this.draw();
  }

  toScreen([x, y]) {
    return [
      this.width / 2 + (x - this.centre[0]) * this.scale,
      this.height / 2 - (y - this.centre[1]) * this.scale,
    ];
  }

  shows(point) {
    const [x, y] = this.toScreen(point);
    return x >= 0 && x <= this.width && y >= 0 && y <= this.height;
  }

  home() {
    const [left, bottom, right, top] = this.bounds;
    const { clientWidth, clientHeight } = this.container;
    this.centre = [(left + right) / 2, (bottom + top) / 2];
    this.scale = Math.min(
      Math.max(clientWidth - 90, 1) / (right - left + 0.5),
      Math.max(clientHeight - 90, 1) / (top - bottom + 0.5),
    );
    this.moved = false;
    this.draw();
  }

  draw() {
    [this.width, this.height] = [this.container.clientWidth, this.container.clientHeight];
    const pen = new Pen(this, this.still);
    const labelGrid = this.grid(pen);
    for (const layer of this.layers) if (!this.hiddenNames.has(layer.name)) layer.draw(pen);
    labelGrid();
    this.animate(this.drawMoving);
  }

  /** Draws the grid, and returns what draws its figures, which belong on top. */
  grid(pen) {
    const step = roundStep(60 / this.scale);
    const [xs, ys] = [this.width, this.height].map((size, axis) => {
      const first = Math.ceil((this.centre[axis] - size / 2 / this.scale) / step);
      return Array.from({ length: size / this.scale / step + 1 }, (_, i) => (first + i) * step);
    });
    const upright = xs.map((x) => [[x, ys[0] - step], [x, ys.at(-1) + step]]);
    const level = ys.map((y) => [[xs[0] - step, y], [xs.at(-1) + step, y]]);
    pen.lines([...upright, ...level], "grid", 1);
    return () => {
      pen.context.fillStyle = theme("muted");
      for (const x of xs) {
        const [left] = this.toScreen([x, 0]);
        if (left > 40) pen.context.fillText(`${tidy(x)} m`, left + 3, this.height - 6);
      }
      for (const y of ys) pen.context.fillText(tidy(y), 6, this.toScreen([0, y])[1] - 3);
    };
  }

  key({ name, colour, shape }) {
    const box = element("input");
    box.type = "checkbox";
    box.checked = !this.hiddenNames.has(name);
    box.addEventListener("change", () => {
      if (!this.hiddenNames.delete(name)) this.hiddenNames.add(name);
      this.draw();
    });
    return element("label", "", box, swatch(colour, shape), name);
  }

  listen() {
    const { container } = this;
    let pending = 0;
    const shift = (right, down) => {
      this.centre = [this.centre[0] + right / this.scale, this.centre[1] - down / this.scale];
      this.moved = true;
      cancelAnimationFrame(pending);
      pending = requestAnimationFrame(() => this.draw());
    };
    container.title = "Drag to pan, wheel to zoom, double-click to fit";
    container.addEventListener("dblclick", () => this.home());
    container.addEventListener("pointerdown", (event) => container.setPointerCapture(event.pointerId));
    container.addEventListener("pointermove", (event) => {
      if (container.hasPointerCapture(event.pointerId)) shift(-event.movementX, -event.movementY);
    });
    container.addEventListener("wheel", (event) => {
      event.preventDefault();
      const [right, down] = [event.offsetX - this.width / 2, event.offsetY - this.height / 2];
      shift(right, down);
      this.scale = clamp(this.scale * Math.exp(-event.deltaY / 400), 0.05, 20000);
      shift(-right, -down);
    }, { passive: false });
  }
}
