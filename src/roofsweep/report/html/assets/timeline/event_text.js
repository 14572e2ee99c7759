// What the tooltip, the details and the table say of an event.

import { duration, prefixed, reading } from "../core/format.js";
import { instant } from "./ruler.js";
import { startOf } from "./runs.js";

/** @param {Track} track @param {number} amount */
export const amountText = (track, amount) => (track.kind === "counter" ? reading(amount) : prefixed(amount, "B"));

/** The bytes that a copy or a fill moved. @param {TimedEvent} event */
export const bytesOf = (event) => (event.track.isLevel ? null : event.amount);

/** A sample of a counter has none. @param {TimedEvent} event */
export const durationOf = (event) => (event.track.isLevel ? null : event.end - event.start);

/** Each a name and its text. @param {TimedEvent} event */
export function figuresOf(event) {
  const [{ track, amount }, ns] = [event, durationOf(event)];
  const amountName = track.kind === "counter" ? "Value" : track.isLevel ? "Held" : "Size";
  return [
    ["Start", instant(startOf(event), 1)],
    ns !== null && ["Duration", duration(ns)],
    amount !== null && [amountName, amountText(track, amount)],
    amount !== null && ns > 0 && ["Rate", prefixed((1e9 * amount) / ns, "B/s")],
  ].filter(Boolean);
}
