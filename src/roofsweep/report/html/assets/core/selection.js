// What is shown. It lives in the URL, so that a view can be sent to a colleague.

import { loadVariant, study, variants } from "./data.js";

/**
 * Every choice, and what a notice calls it.
 * @type {Record<string, string>}
 */
const CHOICES = {
  view: "view",
  problem: "problem",
  variant: "variant",
  kernel: "kernel",
  baseline: "baseline",
  baseline_kernel: "baseline kernel",
  overlay: "variant",
  op: "data type",
  show: "roof or level",
  hide: "roof or level",
  legend: "legend position",
  x: "parameter",
  y: "parameter",
  pie: "pie chart",
  bars: "bar chart",
  table: "table state",
  mix: "instruction mix",
  scope: "scope",
  section: "category",
  search: "search",
  set: "set of metrics",
  setting: "setting",
  threshold: "threshold",
  spreads: "spreads",
  trend: "trend",
  zoom: "zoom",
  range: "range of time",
  event: "event",
  off: "hidden tracks",
  find: "search",
  mark: "bookmark",
  density: "density",
  align: "range",
  occurrence: "occurrence",
  group: "grouping",
  where: "filter",
};
const STEPS_IN_HISTORY = ["view", "problem", "variant", "baseline"];
let listener = () => {};

/** @param {string} name @param {string} value */
const idOf = (name, value) => JSON.stringify([name, value]);
/** Of the choices that the view being drawn has read, whether it could follow them. */
const followed = new Map();
/** The choices that the page has followed since the last link was opened. */
const proven = new Set();

const current = () => new URLSearchParams(location.hash.slice(1));

/** @param {string} name */
export const chosen = (name) => current().get(name);

/**
 * The choices under `name` that pass `isKnown`. An empty one is no fault.
 * @param {string} name @param {(value: string) => boolean} isKnown
 */
export function allChosen(name, isKnown) {
  return current()
    .getAll(name)
    .filter((value) => {
      const [id, known] = [idOf(name, value), isKnown(value)];
      followed.set(id, followed.get(id) || known || value === "");
      return known;
    });
}

/**
 * The choice under `name` if it is one of `allowed`, and otherwise `usual`.
 * @template {string} Choice @param {string} name @param {Choice[]} allowed @param {Choice} [usual]
 * @returns {Choice}
 */
export const oneOf = (name, allowed, usual = allowed[0]) =>
  /** @type {Choice} */ (allChosen(name, (value) => allowed.some((one) => one === value))[0]) ?? usual;

/**
 * Once a view is made: a notice for each choice of a link that it could not follow. A choice that the reader has
 * merely left behind, such as a kernel that the next variant lacks, goes from the URL instead.
 */
export function strayChoices() {
  for (const name of ["variant", "baseline", "overlay"]) allChosen(name, (value) => variants.has(value));
  chosenContest();
  /** @param {[string, string]} choice */
  const isStray = (choice) => followed.get(idOf(...choice)) === false;
  const kept = [...current()].filter((choice) => !(isStray(choice) && proven.has(idOf(...choice))));
  if (kept.length < [...current()].length) history.replaceState(null, "", `#${new URLSearchParams(kept)}`);
  const lines = kept.flatMap(([name, value]) => {
    if (!Object.hasOwn(CHOICES, name)) return [`The link has ${name}=${value}, but the page has no choice ${name}.`];
    return isStray([name, value])
      ? [`The link names the ${CHOICES[name]} ${value}, which is not here. It is ignored.`]
      : [];
  });
  for (const [id, known] of followed) if (known) proven.add(id);
  return lines;
}

/**
 * The URL's fragment after `changes`. A null removes a choice, and a list makes several.
 * @param {Changes} changes @param {string} [fragment]
 */
export function address(changes, fragment = location.hash) {
  const next = new URLSearchParams(fragment.slice(1));
  for (const [name, value] of Object.entries(changes)) {
    next.delete(name);
    for (const one of [value ?? []].flat()) next.append(name, String(one));
  }
  return `#${next}`;
}

export function redraw() {
  followed.clear();
  listener();
}

/** @param {string} fragment */
function go(fragment) {
  const next = new URLSearchParams(fragment.slice(1));
  const isStep = STEPS_IN_HISTORY.some((name) => next.get(name) !== chosen(name));
  history[isStep ? "pushState" : "replaceState"](null, "", fragment);
  redraw();
}

/** @param {Changes} changes */
export const choose = (changes) => go(address(changes));

/**
 * Puts into the URL, and into the page's links, what the view shows already.
 * @param {Changes} changes
 */
export function keep(changes) {
  for (const link of document.querySelectorAll('a[href^="#"]')) {
    link.setAttribute("href", address(changes, link.getAttribute("href")));
  }
  history.replaceState(null, "", address(changes));
}

/**
 * The page's own links count as choices, and not as links that somebody sent.
 * @param {MouseEvent & {target: any}} event
 */
function onClick(event) {
  const link = event.target.closest('a[href^="#"]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(link.getAttribute("href"));
}

/** @param {() => void} callback */
export function onChange(callback) {
  listener = callback;
  addEventListener("click", onClick);
  addEventListener("popstate", () => {
    proven.clear();
    redraw();
  });
}

export function chosenContest() {
  const problems = study.contests.map((contest) => contest.problem);
  const problem = oneOf("problem", problems, variants.get(chosen("variant"))?.place.problem);
  return study.contests.find((contest) => contest.problem === problem) ?? study.contests[0];
}

export const chosenVariantName = () => (variants.has(chosen("variant")) ? chosen("variant") : chosenContest().first);

/** The kernel is by default the longest, and undefined if the variant has none. */
export async function chosenKernel() {
  const variant = await loadVariant(chosenVariantName());
  const labels = variant.kernels.map((kernel) => kernel.label);
  return { variant, kernel: variant.kernels[labels.indexOf(oneOf("kernel", labels))] };
}

/**
 * The changes that select a kernel. A baseline kernel stays, unless it was shown alone as a removed one.
 * @param {string} label @returns {Changes}
 */
export const toKernel = (label) => ({ kernel: label, ...(chosen("kernel") === "" && { baseline_kernel: null }) });

/**
 * The changes that select a variant. What was chosen for the last one goes.
 * @param {string} name @returns {Changes}
 */
export const toVariant = (name) => ({
  variant: name,
  problem: null,
  baseline: null,
  baseline_kernel: null,
  zoom: null,
  range: null,
});

/** @param {string} problem @returns {Changes} */
export const toProblem = (problem) => ({ ...toVariant(null), problem, overlay: null });
