// Shapes in metres on a map's canvas.

const LABEL_CHARACTERS = 26; // on one line
const LABEL_LINES = 4;
const ARROW_PX = 7;

/** A name in lines, broken at a space where there is one. A huge one loses its middle. */
function labelLines(text) {
  const piece = new RegExp(`.{1,${LABEL_CHARACTERS}}(?:\\s|$)|.{1,${LABEL_CHARACTERS}}`, "gsu");
  const lines = (text.match(piece) ?? []).map((line) => line.trim());
  return lines.length > LABEL_LINES ? [...lines.slice(0, LABEL_LINES - 2), "…", lines.at(-1)] : lines;
}

/** The mask of an occupancy map, from a PNG in base64 that is white where the floor is free. */
async function floorMask(png) {
  const image = await createImageBitmap(new Blob([unpack(png, Uint8Array)]));
  const mask = Object.assign(element("canvas"), { width: image.width, height: image.height });
  const context = mask.getContext("2d");
  context.drawImage(image, 0, 0);
  const pixels = context.getImageData(0, 0, mask.width, mask.height);
  for (let at = 0; at < pixels.data.length; at += 4) pixels.data[at + 3] = 255 - pixels.data[at];
  context.putImageData(pixels, 0, 0);
  return mask;
}

function tinted(mask, colour) {
  if (mask.dataset.colour !== colour) {
    const context = mask.getContext("2d");
    Object.assign(context, { globalCompositeOperation: "source-in", fillStyle: colour });
    context.fillRect(0, 0, mask.width, mask.height);
    mask.dataset.colour = colour;
  }
  return mask;
}

/** Draws in metres, with widths in pixels. Colours are names of variables in base.css. */
class Pen {
  constructor(map, canvas) {
    this.map = map;
    this.context = freshContext(canvas);
    const { offsetLeft, offsetTop, offsetWidth, offsetHeight } = map.tools;
    this.labelled = [[offsetLeft, offsetTop, offsetWidth, offsetHeight]]; // boxes that no label may cover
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

  /** A chevron halfway along each line, of the same size at any zoom. */
  arrows(lines, colour, width) {
    const size = ARROW_PX / this.map.scale;
    const chevrons = lines.map((points) => {
      const middle = Math.floor(points.length / 2);
      const [[x0, y0], [x1, y1]] = points.slice(middle - 1, middle + 1);
      const [x, y, course] = [(x0 + x1) / 2, (y0 + y1) / 2, Math.atan2(y1 - y0, x1 - x0)];
      const barb = (turn) => [x - size * Math.cos(course + turn), y - size * Math.sin(course + turn)];
      return [barb(0.6), [x, y], barb(-0.6)];
    });
    this.lines(chevrons, colour, width);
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

  /** Above the point and to its right, or else on another side. Left out where every side is taken. */
  label(point, text, colour = "ink") {
    if (!this.map.shows(point)) return;
    const { context } = this;
    const [x, y] = this.map.toScreen(point);
    const lines = labelLines(text);
    const [width, height] = [Math.max(...lines.map((line) => context.measureText(line).width)), 13 * lines.length];
    const sides = [y - 5 - height, y + 7].flatMap((top) => [[x + 8, top], [x - 8 - width, top]]);
    const isFree = ([left, top]) =>
      left >= 0 && left + width <= this.map.width && top >= 0 &&
      !this.labelled.some(([l, t, w, h]) => left < l + w + 4 && l < left + width + 4 && top < t + h && t < top + height);
    const side = sides.find(isFree);
    if (!side) return;
    this.labelled.push([...side, width, height]);
    context.strokeStyle = theme("card");
    context.lineWidth = 3;
    context.fillStyle = theme(colour);
    lines.forEach((line, row) => {
      context.strokeText(line, side[0], side[1] + 10 + 13 * row);
      context.fillText(line, side[0], side[1] + 10 + 13 * row);
    });
  }

  /** A ring of some pixels round each point. */
  rings(points, colour, radius, width = 1.5) {
    for (const point of points) if (this.map.shows(point)) this.circle(point, radius / this.map.scale, colour, width);
  }

  /** An occupancy map. `mask` is a canvas, a pixel a cell, that is opaque where the floor is blocked. */
  floor(mask, { origin: [x, y, yaw], resolution_m }, colour) {
    const { context } = this;
    const cell = resolution_m * this.map.scale;
    context.save();
    context.translate(...this.map.toScreen([x, y]));
    context.rotate(-yaw);
    context.imageSmoothingEnabled = cell < 1;
    context.drawImage(tinted(mask, theme(colour)), 0, -mask.height * cell, mask.width * cell, mask.height * cell);
    context.restore();
  }

  /** Its circle or rectangle to scale, but never too small to see, and an arrow for its heading. */
  robot([x, y, heading], footprint, colour) {
    const { context } = this;
    const { radius_m = 0, front_m = 0, back_m = 0, width_m = 0 } = footprint;
    const [front, back, width] = [front_m, back_m, width_m].map((size) => size * this.map.scale);
    const radius = Math.max(radius_m * this.map.scale, width / 2, 9);
    const arrow = Math.min(radius * 0.7, 14);
    context.save();
    context.translate(...this.map.toScreen([x, y]));
    context.rotate(-heading);
    context.fillStyle = theme(colour);
    context.beginPath();
    if (front + back > 12) context.rect(-back, -width / 2, front + back, width);
    else context.arc(0, 0, radius, 0, 2 * Math.PI);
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
