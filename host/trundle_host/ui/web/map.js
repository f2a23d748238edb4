// A floor plan that pans and zooms. It knows shapes in metres, and nothing of logs or plans.

/** A list of one layer that calls `draw(pen, items, colour)`, or an empty list if there are no items. */
const layerOf = (name, colour, shape, items, draw) =>
  items.length ? [{ name, colour, shape, draw: (pen) => draw(pen, items, colour) }] : [];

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
    this.tools = container.appendChild(element("div", "tools"));
    this.still.setAttribute("role", "img");
    this.still.ariaLabel = "The floor, from above";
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

  /** Makes these points the view that “Fit” and a double click return to. */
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

  /** Moves the view by some pixels. */
  shift(right, down) {
    this.centre = [this.centre[0] + right / this.scale, this.centre[1] - down / this.scale];
    this.moved = true;
    this.drawSoon();
  }

  /** It is drawn once a frame, however often this is called. */
  drawSoon() {
    this.pending ??= requestAnimationFrame(() => {
      this.pending = null;
      this.draw();
    });
  }

  /** What lies under the pixel (x, y) stays there. */
  zoom(factor, x = this.width / 2, y = this.height / 2) {
    const [right, down] = [x - this.width / 2, y - this.height / 2];
    this.shift(right, down);
    this.scale = clamp(this.scale * factor, 0.05, 20000);
    this.shift(-right, -down);
  }

  toScreen([x, y]) {
    return [
      this.width / 2 + (x - this.centre[0]) * this.scale,
      this.height / 2 - (y - this.centre[1]) * this.scale,
    ];
  }

  toFloor([x, y]) {
    return [
      this.centre[0] + (x - this.width / 2) / this.scale,
      this.centre[1] - (y - this.height / 2) / this.scale,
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
    const tool = (text, title, action) => Object.assign(button(text, action), { title, ariaLabel: title });
    this.tools.append(
      tool("+", "Zoom the map in", () => this.zoom(2)),
      tool("−", "Zoom the map out", () => this.zoom(0.5)),
      tool("Fit", "Fit the map", () => this.home()),
    );
    container.addEventListener("dblclick", (event) => event.target.closest("button") || this.home());
    onGesture(container, ({ x, y, right, down, spread }) => {
      this.shift(-right, -down);
      this.zoom(spread, x, y);
    });
    container.addEventListener("wheel", (event) => {
      event.preventDefault();
      const { left, top } = container.getBoundingClientRect();
      this.zoom(Math.exp(-event.deltaY / 400), event.clientX - left, event.clientY - top);
    }, { passive: false });
  }
}
