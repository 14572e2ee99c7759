// Where the ruler's zero is: at each run's first kernel, or at the start of a range that the reader chose.

import { select } from "../core/controls.js";
import { number } from "../core/format.js";
import { allChosen, choose, oneOf } from "../core/selection.js";
import { labelOf } from "./runs.js";

const MOST_OPTIONS = 300;
/** @type {WeakMap<Run, Map<string, TimedEvent[]>>} */
const known = new WeakMap();

/**
 * By name. Ranges on the host go before their copies on a device, which a name has only if it is on no host.
 * @param {Run} run
 */
function rangesOf(run) {
  if (known.has(run)) return known.get(run);
  /** @type {Map<string, TimedEvent[]>} */
  const ranges = new Map();
  for (const event of run.inOrder) {
    if (event.track.kind !== "range") continue;
    const { name } = labelOf(event);
    const first = ranges.get(name)?.[0].track;
    if (!first || (first.device && !event.track.device)) ranges.set(name, [event]);
    else if (first.process === event.track.process && first.device === event.track.device) ranges.get(name).push(event);
  }
  known.set(run, ranges);
  return ranges;
}

/** How often every run has the range. @param {Run[]} runs @param {string} name */
const timesIn = (runs, name) => Math.min(...runs.map((run) => rangesOf(run).get(name)?.length ?? 0));

/** The chosen range of each run, if there is one. @param {Run[]} runs */
export function chosenAlignment(runs) {
  const [name] = allChosen("align", (value) => timesIn(runs, value) > 0);
  const most = name === undefined ? 0 : timesIn(runs, name);
  const turn = Number(oneOf("occurrence", ["1", ...Array.from({ length: most }, (_, at) => String(at + 1))]));
  return most ? { name, turn, most, events: runs.map((run) => rangesOf(run).get(name)[turn - 1]) } : null;
}

/** @param {string} align @param {Scalar} occurrence */
const alignAt = (align, occurrence) => choose({ align, occurrence, zoom: null, range: null });

/** What aligns the runs at this event, or null if it is no range that they share. @param {Run[]} runs @param {TimedEvent} event */
export function aligner(runs, event) {
  const { name } = labelOf(event);
  const turn = (rangesOf(event.track.run).get(name)?.indexOf(event) ?? -1) + 1;
  return turn > 0 && turn <= timesIn(runs, name) ? () => alignAt(name, turn) : null;
}

/** @param {Run[]} runs */
export function alignmentControls(runs) {
  const found = chosenAlignment(runs);
  const shared = [...rangesOf(runs[0]).keys()].filter((name) => name && timesIn(runs, name) > 0);
  const names = shared.filter((name, at) => at < MOST_OPTIONS || name === found?.name);
  const options = [["", "the first kernel"], ...names.map((name) => [name, name])];
  const turns = Array.from({ length: found?.most ?? 0 }, (_, at) => at + 1)
    .filter((turn) => turn <= MOST_OPTIONS || turn === found.turn)
    .map((turn) => [String(turn), `${number(turn)} of ${number(found.most)}`]);
  return [
    names.length > 0 && select("Align at", options, found?.name ?? "", (name) => alignAt(name || null, null)),
    turns.length > 1 && select("Occurrence", turns, String(found.turn), (turn) => alignAt(found.name, turn)),
  ];
}
