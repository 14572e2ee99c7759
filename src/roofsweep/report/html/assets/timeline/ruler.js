// The time axis, with the range's length and the bookmarks.

import { duration, timeUnit } from "../core/format.js";
import { BOLD, cleared, GUTTER, inSight, newCanvas, shadeRange, themeColours, write } from "./sheet.js";

const HEIGHT = 24;
const TICK_ROOM = 110;

/** A time with as many figures as tell it from one that is `step` later. @param {number} ns @param {number} step */
export function instant(ns, step, largest = ns) {
  const [unit, size] = timeUnit(Math.max(Math.abs(largest), step));
  const places = Math.max(0, Math.ceil(Math.log10(size / Math.max(step, 1)) - 1e-9));
  return `${(ns / size).toFixed(places)} ${unit}`;
}

/** Round times, about a label's width apart. @param {Span} span @param {number} width */
export function ticksOf([from, to], width) {
  const least = Math.max(((to - from) * TICK_ROOM) / Math.max(width - GUTTER, TICK_ROOM), 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= least);
  const first = Math.ceil(from / step);
  return { step, times: Array.from({ length: Math.floor(to / step) - first + 1 }, (_, at) => (first + at) * step) };
}

/** @param {Sheet} sheet @param {string} text @param {number} middle @param {string} fill @param {string} ink */
function tag({ pen }, text, middle, fill, ink) {
  const width = pen.measureText(text).width + 10;
  Object.assign(pen, { fillStyle: fill, textAlign: "center" });
  pen.beginPath();
  pen.roundRect(middle - width / 2, 3, width, HEIGHT - 7, 4);
  pen.fill();
  pen.fillStyle = ink;
  pen.fillText(text, middle, HEIGHT / 2);
  pen.textAlign = "left";
}

/** @param {Stage} stage */
export function ruler(stage) {
  const [canvas, theme, { viewport }] = [newCanvas("Ruler", HEIGHT), themeColours(), stage];
  viewport.watch(canvas, () => {
    const sheet = cleared(canvas, viewport.span);
    const { pen, x } = sheet;
    const { step, times } = ticksOf(viewport.span, sheet.width);
    pen.fillStyle = theme.muted;
    write(pen, `${duration(viewport.length)} in sight`, 8, HEIGHT / 2, GUTTER - 16);
    for (const time of times) {
      pen.fillRect(Math.round(x(time)), HEIGHT - 9, 1, 9);
      const text = instant(time, step, Math.max(...viewport.span.map(Math.abs)));
      if (x(time) + 4 + pen.measureText(text).width < sheet.width) pen.fillText(text, x(time) + 4, HEIGHT / 2);
    }
    shadeRange(sheet, stage, theme.accent);
    pen.font = BOLD;
    stage.bookmarks.forEach(({ span }, at) => {
      const middle = x((span[0] + span[1]) / 2);
      if (middle >= GUTTER) tag(sheet, `⚑ ${at + 1}`, middle, theme.warning, theme.card);
    });
    const range = viewport.draft ?? stage.range;
    const place = range && inSight(sheet, range);
    if (place) tag(sheet, duration(range[1] - range[0]), place[0] + place[1] / 2, theme.accent, theme.card);
  });
  return canvas;
}
