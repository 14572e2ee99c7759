// One run's tracks. The canvas is only as high as what can be seen, and stays put while its box scrolls.

import { h } from "../core/dom.js";
import { amountText } from "./event_text.js";
import { drawLanes, drawLevel } from "./lanes.js";
import { ticksOf } from "./ruler.js";
import { endOf, firstFrom, keyOf, placeOfTrack, startOf } from "./runs.js";
import { BOLD, cleared, FONT, GUTTER, inSight, newCanvas, shadeRange, themeColours, timeAt, write } from "./sheet.js";

// In pixels.
const HEADING = 18;
const LEVEL = 36;
const PADDING = 2;
const REACH = 3;
const MOST_LINKS = 50;
/** The event that was last scrolled to. @type {string} */
let revealed;

/** @param {Track} track */
const laneHeight = ({ kind, isLevel }) => (isLevel ? LEVEL : kind === "kernel" ? 24 : 16);

/** @param {Track[]} tracks */
function rowsOf(tracks) {
  /** @type {PaneRow[]} */
  const rows = [];
  const bottom = () => (rows.length ? rows.at(-1).top + rows.at(-1).height : 0);
  tracks.forEach((track, at) => {
    const heading = placeOfTrack(track);
    if (!at || heading !== placeOfTrack(tracks[at - 1])) rows.push({ top: bottom(), height: HEADING, heading });
    rows.push({ top: bottom(), height: track.lanes.length * laneHeight(track) + 2 * PADDING, track });
  });
  return { rows, height: bottom() };
}

export class Pane {
  /** @param {Stage} stage @param {Run} run @param {number} mostHeight */
  constructor(stage, run, mostHeight) {
    const { rows, height } = rowsOf(run.shown);
    this.stage = stage;
    this.run = run;
    this.rows = rows;
    this.theme = themeColours();
    this.canvas = newCanvas(`Tracks of ${run.variant.name}`, Math.min(height, mostHeight));
    this.element = h(
      "div.scroll.pane",
      { key: `pane:${run.variant.id}`, style: { "max-height": `${mostHeight}px` }, onscroll: () => this.paint() },
      h("div", { style: { height: `${height}px` } }, this.canvas),
    );
    stage.viewport.watch(this.canvas, () => this.paint());
  }

  /** What is in sight, on the run's own clock. @returns {Span} */
  get span() {
    const [from, to] = this.stage.viewport.span;
    return [from - this.run.shift, to - this.run.shift];
  }

  /** The top of an event on the canvas, or NaN if its track is not here. @param {TimedEvent} event */
  topOf({ track, depth }) {
    const row = this.rows.find((one) => one.track === track);
    return row?.top + PADDING + depth * laneHeight(track) - this.element.scrollTop;
  }

  /** The event under the pointer, or the nearest within a few pixels. @param {MouseEvent} pointer */
  eventAt(pointer) {
    const box = this.canvas.getBoundingClientRect();
    const y = pointer.clientY - box.top + this.element.scrollTop;
    const { top, track } = this.rows.find((row) => y >= row.top && y < row.top + row.height) ?? {};
    const lane = track?.lanes[Math.floor((y - top - PADDING) / laneHeight(track))];
    if (!lane || pointer.clientX < box.left + GUTTER) return null;
    const time = timeAt(this.canvas, this.span, pointer);
    const next = firstFrom(lane.starts, time);
    if (track.isLevel) return lane.events[next - 1] ?? null;
    /** @param {TimedEvent} event */
    const distance = (event) => Math.max(event.start - time, time - event.end, 0);
    const near = [lane.events[next - 1], lane.events[firstFrom(lane.reach, time)], lane.events[next]].filter(Boolean);
    const [nearest] = near.sort((one, other) => distance(one) - distance(other));
    return distance(nearest) <= (REACH * this.stage.viewport.length) / (box.width - GUTTER) ? nearest : null;
  }

  /** Scrolls to an event that has just been selected. */
  reveal() {
    const event = this.stage.selected.at(-1);
    if (!event) revealed = undefined;
    if (event?.track.run !== this.run || revealed === keyOf(event)) return;
    revealed = keyOf(event);
    const [top, height] = [this.topOf(event), this.canvas.clientHeight];
    if (top < 0 || top + laneHeight(event.track) > height) this.element.scrollTop += top - height / 2;
  }

  paint() {
    this.reveal();
    const sheet = cleared(this.canvas, this.stage.viewport.span);
    const { pen, width, height, x } = sheet;
    pen.fillStyle = this.theme.line;
    for (const time of ticksOf(this.stage.viewport.span, width).times) pen.fillRect(Math.round(x(time)), 0, 1, height);
    pen.fillRect(GUTTER - 1, 0, 1, height);
    const scrolled = this.element.scrollTop;
    for (const row of this.rows) {
      const top = row.top - scrolled;
      if (top + row.height < 0 || top > height) continue;
      if (row.track) this.paintTrack(sheet, row.track, top, row.height);
      else this.paintHeading(sheet, row.heading, top);
    }
    shadeRange(sheet, this.stage, this.theme.accent);
    pen.save();
    pen.beginPath();
    pen.rect(GUTTER, 0, width, height);
    pen.clip();
    for (const event of this.stage.selected) if (event.track.run === this.run) this.paintSelected(sheet, event);
    pen.restore();
  }

  /** @param {Sheet} sheet @param {string} heading @param {number} top */
  paintHeading({ pen, width }, heading, top) {
    pen.fillStyle = this.theme.raised;
    pen.fillRect(0, top, width, HEADING);
    Object.assign(pen, { fillStyle: this.theme.ink, font: BOLD });
    write(pen, heading, 8, top + HEADING / 2 + 1, width - 16);
    pen.font = FONT;
  }

  /** @param {Sheet} sheet @param {Track} track @param {number} top @param {number} height */
  paintTrack(sheet, track, top, height) {
    const [{ pen }, { theme, span }, each] = [sheet, this, laneHeight(track)];
    const middle = Math.min(Math.max(top, 0), top + height - each - 2 * PADDING) + PADDING + Math.min(each, 24) / 2;
    pen.fillStyle = theme.line;
    pen.fillRect(0, top + height - 1, sheet.width, 1);
    pen.fillStyle = theme.muted;
    write(pen, track.title, 16, middle, GUTTER - 22);
    if (track.isLevel) {
      write(pen, `up to ${amountText(track, track.peak)}`, 16, middle + 14, GUTTER - 22);
      drawLevel(sheet, track, span, { top: top + PADDING, height: each, fill: `${theme.accent}88` });
      return;
    }
    const style = { height: each - 1, paints: this.stage.paints.get(this.run), labels: this.run.labels };
    track.lanes.forEach((lane, depth) => {
      const own = top + PADDING + depth * each;
      if (own + each > 0 && own < sheet.height) drawLanes(sheet, [lane], span, { ...style, top: own });
    });
  }

  /** An outline, and a line from the call to what it started. @param {Sheet} sheet @param {TimedEvent} event */
  paintSelected(sheet, event) {
    const { pen, x } = sheet;
    const place = inSight(sheet, [startOf(event), endOf(event)]);
    Object.assign(pen, { strokeStyle: this.theme.ink, fillStyle: this.theme.ink, lineWidth: 2 });
    if (place) pen.strokeRect(place[0], this.topOf(event), place[1], laneHeight(event.track) - 1);
    pen.lineWidth = 1;
    for (const work of event.call ? [event] : (event.started ?? []).slice(0, MOST_LINKS)) {
      const [[x0, y0], [x1, y1]] = [work.call, work].map((end) => [
        Math.min(Math.max(x(startOf(end)), -1e5), 1e5),
        this.topOf(end) + laneHeight(end.track) / 2,
      ]);
      pen.beginPath();
      pen.moveTo(x0, y0);
      pen.bezierCurveTo(x0 + 30, y0, x1 - 30, y1, x1, y1);
      pen.stroke();
      pen.fillRect(x0 - 2, y0 - 2, 4, 4);
      pen.fillRect(x1 - 2, y1 - 2, 4, 4);
    }
  }
}
