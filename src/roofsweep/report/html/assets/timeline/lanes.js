// Draws one row of events, or one value over time. Its cost is bounded by the pixels, bar one quick pass.

import { firstFrom } from "./runs.js";
import { GUTTER, write } from "./sheet.js";

// In pixels. An event narrower than a box only tints the pixels that it lies in.
const NARROWEST_BOX = 4;
const NARROWEST_NAME = 26;
const FAINTEST = 90;

/** One row of pixels, which is stretched to a row's height. A pixel is as strong as its events fill it. */
class Strip {
  /** @param {number} width */
  constructor(width) {
    this.canvas = new OffscreenCanvas(width, 1);
    this.pen = this.canvas.getContext("2d", { willReadFrequently: true });
    this.image = new ImageData(width, 1);
    this.pixels = new Uint32Array(this.image.data.buffer);
    this.covered = new Float32Array(width);
    this.longest = new Float32Array(width);
  }

  clear() {
    for (const values of [this.pixels, this.covered, this.longest]) values.fill(0);
  }

  /** A pixel has the colour of the event that fills most of it. @param {number} left @param {number} right @param {number} packed */
  add(left, right, packed) {
    let pixel = Math.floor(left);
    do {
      const share = Math.max(Math.min(right, pixel + 1) - Math.max(left, pixel), 1e-9);
      this.covered[pixel] += share;
      if (share > this.longest[pixel]) {
        this.longest[pixel] = share;
        this.pixels[pixel] = packed;
      }
      pixel += 1;
    } while (pixel < right);
  }

  /** @param {CanvasRenderingContext2D} pen @param {number} top @param {number} height */
  draw(pen, top, height) {
    const { covered, pixels } = this;
    for (let at = 0; at < covered.length; at += 1) {
      if (covered[at]) pixels[at] |= (FAINTEST + (255 - FAINTEST) * Math.min(covered[at], 1)) << 24;
    }
    this.pen.putImageData(this.image, 0, 0);
    pen.drawImage(this.canvas, GUTTER, top, covered.length, height);
  }
}

/** @type {Strip} */
let strip;

/**
 * `span` is on the run's own clock. Without `labels`, no event is named.
 * @param {Sheet} sheet @param {Lane[]} lanes @param {Span} span
 * @param {{top: number, height: number, paints: Paint[], labels?: Data.EventLabel[]}} row
 */
export function drawLanes({ pen, width }, lanes, [from, to], { top, height, paints, labels }) {
  const room = Math.max(width - GUTTER, 1);
  const scale = room / (to - from);
  if (strip?.covered.length !== room) strip = new Strip(room);
  let isTinted = false;
  for (const lane of lanes) {
    const { starts, ends } = lane;
    for (let at = firstFrom(lane.reach, from); at < starts.length && starts[at] < to; at += 1) {
      if (ends[at] < from) continue;
      const left = Math.max((starts[at] - from) * scale, 0);
      const right = Math.min((ends[at] - from) * scale, room);
      const paint = paints[lane.labels[at]];
      if (right - left < NARROWEST_BOX) {
        if (!isTinted) strip.clear();
        isTinted = true;
        strip.add(left, right, paint.packed);
        continue;
      }
      pen.fillStyle = paint.fill;
      pen.fillRect(GUTTER + left, top, right - left - 0.5, height);
      if (!labels || right - left < NARROWEST_NAME) continue;
      pen.fillStyle = paint.ink;
      write(pen, labels[lane.labels[at]].name, GUTTER + left + 3, top + height / 2 + 0.5, right - left - 6);
    }
  }
  if (isTinted) strip.draw(pen, top, height);
}

/**
 * A value holds until the next. A pixel shows the highest that it had.
 * @param {Sheet} sheet @param {Track} track @param {Span} span @param {{top: number, height: number, fill: string}} row
 */
export function drawLevel({ pen, width }, { events, lanes, peak, run }, [from, to], { top, height, fill }) {
  const [{ starts }] = lanes;
  const step = (to - from) / (width - GUTTER);
  const last = Math.min(width - GUTTER, (run.extent[1] - from) / step);
  let at = firstFrom(starts, from);
  let [since, drawn] = [0, 0];
  pen.fillStyle = fill;
  for (let pixel = 0; pixel < last + 1; pixel += 1) {
    let highest = events[at - 1]?.amount ?? 0;
    for (; starts[at] < from + (pixel + 1) * step; at += 1) highest = Math.max(highest, events[at].amount);
    const tall = pixel < last && highest > 0 ? Math.max(Math.round((height * highest) / peak), 1) : 0;
    if (tall === drawn) continue;
    pen.fillRect(GUTTER + since, top + height - drawn, pixel - since, drawn);
    [since, drawn] = [pixel, tall];
  }
}
