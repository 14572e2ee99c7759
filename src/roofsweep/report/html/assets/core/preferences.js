// Pins, columns, filters and bars: the reader's own arrangement, kept in the browser and in named presets.

import { study } from "./data.js";
import { isText } from "./format.js";

const FORMAT = "roofsweep presets 1";
const PRESETS = "roofsweep:presets";
const CURRENT = `roofsweep:study:${study.name}`;

/**
 * A browser may refuse storage to a file. The page then works on, and forgets when it is closed.
 * @param {string} key
 */
export function recall(key) {
  try {
    return JSON.parse(localStorage.getItem(key));
  } catch {
    return null;
  }
}

/** @param {string} key @param {unknown} value */
export function remember(key, value) {
  try {
    localStorage.setItem(key, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

/** @param {any} list @param {(item: any) => boolean} isSound */
const listOf = (list, isSound) => (Array.isArray(list) ? list.filter(isSound) : []);
/** @param {unknown} pair */
const isTextPair = (pair) => Array.isArray(pair) && pair.length === 2 && pair.every(isText);

/**
 * `unpinned` overrides the study's own pins, and `plain` lists the columns without bars.
 * @param {any} stored @returns {Arrangement}
 */
function arrangement(stored) {
  return {
    pins: listOf(stored?.pins, isText),
    unpinned: listOf(stored?.unpinned, isText),
    columns: listOf(stored?.columns, isText),
    filters: listOf(stored?.filters, isTextPair),
    plain: listOf(stored?.plain, isText),
    bars: stored?.bars !== false,
  };
}

/** @param {any} list @returns {[string, Arrangement][]} */
function presetsIn(list) {
  return listOf(list, (preset) => isText(preset?.name)).map((preset) => [preset.name, arrangement(preset)]);
}

export const preferences = arrangement(recall(CURRENT));
/** @type {Map<string, Arrangement>} */
let unsaved = null;

/** Read anew each time, since every open report shares the list. What the browser would not keep lasts until closing. */
export const presets = () => unsaved ?? new Map(presetsIn(recall(PRESETS)));

/** @param {Map<string, Arrangement>} all */
const listed = (all) => [...all].map(([name, own]) => ({ name, ...own }));

/**
 * False if the browser would not keep them.
 * @param {Map<string, Arrangement>} all
 */
function keep(all) {
  unsaved = remember(PRESETS, listed(all)) ? null : all;
  return !unsaved;
}

/**
 * Calls back when another tab has changed the presets, or this study's arrangement.
 * @param {() => void} callback
 */
export function onOtherTab(callback) {
  addEventListener("storage", ({ key }) => {
    if (key === CURRENT) Object.assign(preferences, arrangement(recall(CURRENT)));
    if (key === CURRENT || key === PRESETS) callback();
  });
}

/** @param {Partial<Arrangement>} changes */
export function prefer(changes) {
  remember(CURRENT, Object.assign(preferences, changes));
}

/** @param {string[]} list @param {string} item @param {boolean} wanted */
export const toggled = (list, item, wanted) => [...list.filter((one) => one !== item), ...(wanted ? [item] : [])];

/**
 * With no name, the defaults.
 * @param {string} [name]
 */
export const applyPreset = (name) => prefer(arrangement(presets().get(name)));

/**
 * False if the browser would not keep it.
 * @param {string} name
 */
export const savePreset = (name) => keep(presets().set(name, arrangement(preferences)));

/** @param {string} name */
export const deletePreset = (name) => keep(new Map([...presets()].filter(([own]) => own !== name)));

export const presetsFile = () => `${JSON.stringify({ format: FORMAT, presets: listed(presets()) }, null, 1)}\n`;

/**
 * The first of `name`, `name (2)` and so on that is free, or holds this very preset.
 * @param {Map<string, Arrangement>} all @param {string} name @param {Arrangement} own
 */
function placeFor(all, name, own) {
  /** @param {string} place */
  const isTaken = (place) => all.has(place) && JSON.stringify(all.get(place)) !== JSON.stringify(own);
  let place = name;
  for (let count = 2; isTaken(place); count += 1) place = `${name} (${count})`;
  return place;
}

/**
 * Replaces no preset. Gives each one's `name` in the file and its `place` here; null if the text is no presets file.
 * @param {string} text
 */
export function loadPresets(text) {
  let stored;
  try {
    stored = JSON.parse(text);
  } catch {
    return null;
  }
  if (stored?.format !== FORMAT) return null;
  const all = presets();
  const found = presetsIn(stored.presets).map(([name, own]) => {
    const place = placeFor(all, name, own);
    all.set(place, own);
    return { name, place };
  });
  keep(all);
  return found;
}
