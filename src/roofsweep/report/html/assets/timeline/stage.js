// Reads the reader's place in the timeline from the URL, and writes changes to it.

import { hasWords } from "../core/controls.js";
import { allChosen, choose, chosen, oneOf } from "../core/selection.js";
import { chosenAlignment } from "./alignment.js";
import { chosenBookmarks } from "./bookmarks.js";
import { paintsOf } from "./palette.js";
import { eventsWhere, keyOf, spanOf } from "./runs.js";
import { padded, parseSpan, spanText, Viewport } from "./viewport.js";

const MARGIN = 0.02;

/** @param {string} name */
const chosenSpan = (name) => parseSpan(allChosen(name, (text) => parseSpan(text) !== null)[0] ?? "");

/** @param {Run[]} runs @param {"extent" | "kernel_span"} which */
const across = (runs, which) =>
  padded(
    [
      Math.min(...runs.map((run) => run[which][0] + run.shift)),
      Math.max(...runs.map((run) => run[which][1] + run.shift)),
    ],
    MARGIN,
  );

/**
 * The events or the tracks that the URL names, each as its variant's number and its own.
 * @template Item @param {string} name @param {Run[]} runs @param {(run: Run) => Item[]} itemsOf
 */
function chosenItems(name, runs, itemsOf) {
  /** @param {string} text */
  const named = (text) => {
    const [variant, ...numbers] = /^\d+(\.\d+)+$/.test(text) ? text.split(".").map(Number) : [];
    const run = runs.find((one) => one.variant.id === variant);
    return run ? numbers.map((at) => itemsOf(run)[at]) : [undefined];
  };
  return allChosen(name, (text) => named(text).every(Boolean)).flatMap(named);
}

/** @param {Run[]} runs @param {[string, number][][]} kernelColours @returns {Stage} */
export function chosenStage(runs, kernelColours) {
  const [aligned, hidden] = [chosenAlignment(runs), chosenItems("off", runs, (run) => run.tracks)];
  runs.forEach((run, at) => {
    run.shift = aligned ? -aligned.events[at].start : 0;
    run.shown = run.tracks.filter((track) => !hidden.includes(track));
  });
  const query = chosen("find") ?? "";
  /** @param {Data.EventLabel} label */
  const fits = (label) => hasWords(`${label.name} ${label.full_name ?? ""}`, query);
  const isHit = new Map(query.trim() ? runs.map((run) => [run, run.labels.map(fits)]) : []);
  const usual = across(runs, "kernel_span");
  const first = chosenSpan("zoom") ?? (aligned && padded(spanOf(aligned.events), MARGIN));
  return {
    runs,
    target: runs.at(-1),
    viewport: new Viewport(across(runs, "extent"), usual, first),
    range: chosenSpan("range"),
    selected: chosenItems("event", runs, (run) => run.events),
    query,
    hits: isHit.size ? eventsWhere(runs, (event) => isHit.get(event.track.run)[event.label]) : [],
    bookmarks: chosenBookmarks(runs.at(-1)),
    density: oneOf("density", ["visible", "all"]),
    paints: new Map(runs.map((run, at) => [run, paintsOf(run, kernelColours[at], isHit.get(run))])),
  };
}

/** @param {Stage} stage @param {Changes} changes */
export function change(stage, changes) {
  stage.viewport.save();
  choose(changes);
}

/** @param {Stage} stage @param {(track: Track) => boolean} isShown @returns {Changes} */
export const toTracks = (stage, isShown) => ({
  off: stage.runs.flatMap((run) => {
    const numbers = run.tracks.filter((track) => !isShown(track)).map((track) => track.number);
    return numbers.length ? [[run.variant.id, ...numbers].join(".")] : [];
  }),
});

/** Selects an event, and brings it and its track into sight. @param {Stage} stage @param {TimedEvent} event */
export function goTo(stage, event) {
  change(stage, {
    ...toTracks(stage, (track) => track === event.track || track.run.shown.includes(track)),
    event: keyOf(event),
    zoom: spanText(stage.viewport.revealing(spanOf([event]))),
  });
}

/** @param {Stage} stage @param {Span | null} span */
export const setRange = (stage, span) => change(stage, { range: span && spanText(span) });

/** @param {Stage} stage @param {Span} span */
export const zoomTo = (stage, span) => stage.viewport.jump(padded(span, 0.1));
