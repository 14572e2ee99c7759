// What the keyboard does in the timeline.

import { addBookmark } from "./bookmarks.js";
import { stepToHit } from "./hits.js";
import { endOf, firstFrom, spanOf, startOf } from "./runs.js";
import { change, goTo, setRange, zoomTo } from "./stage.js";

export const ZOOM_STEP = 1.6;
const PAN_STEP = 0.15;
export const KEY_HELP = [
  ["W, S or +, −", "Zoom in and out. So does Ctrl with the wheel, or the wheel over the ruler."],
  ["A, D or ←, →", "Pan. So does dragging the tracks, or the frame of the minimap."],
  ["F, 0", "Zoom to the selection or the range, and back to all kernels."],
  ["Click", "Select an event. Shift adds to the selection, and a double click zooms to it."],
  [", and .", "Select the previous and the next event of the row."],
  ["R", "Make a range of the selection. Or drag over the ruler, or over the tracks with Shift."],
  ["N, Shift N", "Go to the next and the previous hit of the search."],
  ["B", "Bookmark what is in sight."],
  ["Escape", "Clear the selection and the range."],
];
/** @type {Stage} */
let current;

/** With nothing selected, it starts from the first event in sight. @param {Stage} stage @param {number} step */
function stepInRow(stage, step) {
  const event = stage.selected.at(-1);
  const lane = event ? event.track.lanes[event.depth] : stage.target.shown[0]?.lanes[0];
  if (!lane) return;
  const at = event
    ? lane.events.indexOf(event) + step
    : firstFrom(lane.reach, stage.viewport.span[0] - stage.target.shift);
  if (lane.events[at]) goTo(stage, lane.events[at]);
}

/** Zooming keeps the selected event where it is, if it is in sight. @param {Stage} stage @param {number} factor */
export function zoomedBy({ viewport, selected }, factor) {
  const middle = selected.length ? (startOf(selected.at(-1)) + endOf(selected.at(-1))) / 2 : Number.NaN;
  return viewport.zoomed(factor, middle > viewport.span[0] && middle < viewport.span[1] ? middle : undefined);
}

/** @param {Stage} stage @returns {[string[], () => unknown][]} */
function actionsOf(stage) {
  const { viewport, selected } = stage;
  const focus = selected.length ? spanOf(selected) : stage.range;
  return [
    [["w", "+", "="], () => viewport.move(zoomedBy(stage, ZOOM_STEP))],
    [["s", "-"], () => viewport.move(zoomedBy(stage, 1 / ZOOM_STEP))],
    [["a", "ArrowLeft"], () => viewport.move(viewport.panned(-PAN_STEP * viewport.length))],
    [["d", "ArrowRight"], () => viewport.move(viewport.panned(PAN_STEP * viewport.length))],
    [["f"], () => focus && zoomTo(stage, focus)],
    [["0"], () => viewport.move(viewport.usual)],
    [[","], () => stepInRow(stage, -1)],
    [["."], () => stepInRow(stage, 1)],
    [["r"], () => selected.length && setRange(stage, focus)],
    [["n"], () => stepToHit(stage, 1)],
    [["N"], () => stepToHit(stage, -1)],
    [["b"], () => addBookmark(stage)],
    [["Escape"], () => change(stage, { event: null, range: null })],
  ];
}

/** @param {KeyboardEvent & {target: any}} event */
function onKey(event) {
  if (!current?.viewport.isOnPage || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.closest("input[type=text], select, .menu")) return;
  const action = actionsOf(current).find(([keys]) => keys.includes(event.key))?.[1];
  if (!action) return;
  event.preventDefault();
  action();
  if (!event.repeat) current.viewport.save();
}

/** @param {Stage} stage */
export function takeKeys(stage) {
  current = stage;
  addEventListener("keydown", onKey);
}
