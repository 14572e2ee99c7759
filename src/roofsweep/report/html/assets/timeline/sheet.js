// What the timeline's canvases share: their scale, their text, and the range that lies over them.

import { colour } from "../core/chart.js";
import { h } from "../core/dom.js";

/** The width of the tracks' names, in pixels. */
export const GUTTER = 168;
const FAMILY = 'system-ui, -apple-system, "Segoe UI", Roboto, sans-serif';
export const FONT = `11px ${FAMILY}`;
export const BOLD = `600 ${FONT}`;

/** @param {string} name @param {number} height */
export const newCanvas = (name, height) =>
  /** @type {HTMLCanvasElement} */ (h("canvas", { role: "img", "aria-label": name, style: { height: `${height}px` } }));

/** Read once for a view, since a frame has no time for it. */
export const themeColours = () =>
  Object.fromEntries(
    ["card", "raised", "ink", "muted", "line", "accent", "warning", "rest"].map((name) => [name, colour(name)]),
  );

/** @param {HTMLCanvasElement} canvas @param {Span} span @returns {Sheet} */
export function cleared(canvas, [from, to]) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const size = { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) };
  if (canvas.width !== size.width || canvas.height !== size.height) Object.assign(canvas, size);
  const pen = canvas.getContext("2d");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  Object.assign(pen, { font: FONT, textBaseline: "middle", imageSmoothingEnabled: false, lineWidth: 1 });
  const scale = (width - GUTTER) / (to - from);
  return { pen, width, height, x: (ns) => GUTTER + (ns - from) * scale };
}

/** The time under the pointer. @param {HTMLElement} canvas @param {Span} span @param {MouseEvent} event */
export function timeAt(canvas, [from, to], event) {
  const { left, width } = canvas.getBoundingClientRect();
  return from + ((event.clientX - left - GUTTER) / (width - GUTTER)) * (to - from);
}

/**
 * Text that is cut to the `room` it has.
 * @param {CanvasRenderingContext2D} pen @param {string} text @param {number} x @param {number} y @param {number} room
 */
export function write(pen, text, x, y, room) {
  const head = text.slice(0, Math.ceil(room / 3));
  const { width } = pen.measureText(head);
  const fits = width <= room && head === text;
  pen.fillText(fits ? text : `${head.slice(0, Math.max((head.length * room) / width - 2, 1))}…`, x, y, room);
}

/** The part of a span that is in sight, as its left and its width. @param {Sheet} sheet @param {Span} span */
export function inSight({ x, width }, [from, to]) {
  const [left, right] = [Math.max(x(from), GUTTER), Math.min(x(to), width)];
  return right >= left ? [left, Math.max(right - left, 1)] : null;
}

/** @param {Sheet} sheet @param {Stage} stage @param {string} accent */
export function shadeRange(sheet, stage, accent) {
  const { pen, height, x } = sheet;
  const range = stage.viewport.draft ?? stage.range;
  const place = range && inSight(sheet, range);
  if (!place) return;
  pen.fillStyle = `${accent}22`;
  pen.fillRect(place[0], 0, place[1], height);
  pen.fillStyle = accent;
  for (const edge of range) if (x(edge) >= GUTTER) pen.fillRect(Math.round(x(edge)), 0, 1, height);
}
