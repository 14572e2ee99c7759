// A run's events, from the page's columns to tracks with rows that can be searched by time.

import { part } from "../core/data.js";

// Events that overlap more deeply than this share the last row.
const MOST_LANES = 24;
/** @type {Record<Track["kind"], string>} */
export const KINDS = {
  kernel: "kernels",
  copy: "copies",
  fill: "fills",
  call: "calls",
  range: "ranges",
  operator: "operators",
  counter: "counter",
  allocation: "allocations",
};
/** @type {WeakMap<Data.TimelinePart, Run>} */
const runs = new WeakMap();

/**
 * The position of the first of the sorted `values` that is `value` or more.
 * @param {ArrayLike<number>} values @param {number} value
 */
export function firstFrom(values, value) {
  let [low, high] = [0, values.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (values[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** @param {TimedEvent[]} events @returns {Lane} */
function laneOf(events) {
  const [starts, ends, reach] = [0, 1, 2].map(() => new Float64Array(events.length));
  const labels = new Int32Array(events.length);
  events.forEach(({ start, end, label }, at) => {
    starts[at] = start;
    ends[at] = end;
    reach[at] = at ? Math.max(reach[at - 1], end) : end;
    labels[at] = label;
  });
  return { events, starts, ends, reach, labels };
}

/**
 * Each event takes the first row that is free, which puts a nested one under its parent.
 * @param {TimedEvent[]} events
 */
function stacked(events) {
  /** @type {TimedEvent[][]} */
  const rows = [];
  for (const event of events) {
    while (event.depth < MOST_LANES - 1 && rows[event.depth]?.at(-1).end > event.start) event.depth += 1;
    rows[event.depth] ??= [];
    rows[event.depth].push(event);
  }
  return rows;
}

/** @param {Run} run @param {Data.TrackEvents} columns */
function addTrack(run, { kind, node, process, device, lane, steps, durations, labels, amounts }) {
  const isLevel = kind === "counter" || kind === "allocation";
  const title = isLevel ? lane : `${lane} · ${KINDS[kind]}`;
  const place = { run, number: run.tracks.length, kind, node, process, device, lane, title };
  /** @type {Track} */
  const track = { ...place, isLevel, peak: 0, events: [], lanes: [] };
  let start = 0;
  steps.forEach((step, at) => {
    start += step;
    const [id, label, end, amount] = [run.events.length, labels[at], start + durations[at], amounts?.[at] ?? null];
    run.events.push({ id, track, label, start, end, amount, depth: 0, call: null, started: null });
    track.events.push(run.events[id]);
    track.peak = Math.max(track.peak, amount);
  });
  track.lanes = (isLevel ? [track.events] : stacked(track.events)).map(laneOf);
  run.tracks.push(track);
}

/** @param {Data.VariantEntry} variant @param {Data.TimelinePart} data */
function unpacked(variant, data) {
  /** @type {Run} */
  const run = { ...data, variant, tracks: [], events: [], inOrder: [], extent: [0, 0], shift: 0, shown: [] };
  for (const columns of data.tracks) addTrack(run, columns);
  data.tracks.forEach(({ calls }, number) => {
    calls?.forEach((id, at) => {
      if (id === null) return;
      const event = run.tracks[number].events[at];
      event.call = run.events[id];
      event.call.started ??= [];
      event.call.started.push(event);
    });
  });
  run.inOrder = run.events.toSorted((one, other) => one.start - other.start);
  run.extent = spanOf(run.events);
  return run;
}

/** @param {Data.VariantEntry} variant */
export async function loadRun(variant) {
  const data = await part("timeline", variant.id);
  if (!runs.has(data)) runs.set(data, unpacked(variant, data));
  return runs.get(data);
}

/** @param {TimedEvent} event */
export const labelOf = (event) => event.track.run.labels[event.label];
/** On the ruler's clock. @param {TimedEvent} event */
export const startOf = (event) => event.start + event.track.run.shift;
/** On the ruler's clock. @param {TimedEvent} event */
export const endOf = (event) => event.end + event.track.run.shift;
/** Its name in the URL. @param {TimedEvent} event */
export const keyOf = (event) => `${event.track.run.variant.id}.${event.id}`;
/** @param {Track} track */
export const placeOfTrack = (track) => [track.node, track.process, track.device ?? "Host"].filter(Boolean).join(" · ");

/** On the ruler's clock. @param {TimedEvent[]} events @returns {Span} */
export const spanOf = (events) => [
  events.reduce((first, event) => Math.min(first, startOf(event)), Infinity),
  events.reduce((last, event) => Math.max(last, endOf(event)), -Infinity),
];

/**
 * The events of the tracks that are shown which pass the test, by their start.
 * @param {Run[]} shownRuns @param {(event: TimedEvent) => boolean} passes
 */
export function eventsWhere(shownRuns, passes) {
  const [first, second] = shownRuns.map((run) => {
    const isShown = run.tracks.map((track) => run.shown.includes(track));
    return run.inOrder.filter((event) => isShown[event.track.number] && passes(event));
  });
  return second ? first.concat(second).sort((one, other) => startOf(one) - startOf(other)) : first;
}
