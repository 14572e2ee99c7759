// Numbers as people read them, as in roofsweep.units. tests/vectors/formats.json holds the two together.

export const MISSING = "N/A";

const PREFIXES = ["", "k", "M", "G", "T", "P", "E"];
const LEAST_PCT = 0.001;
const TIME_UNITS = ["ns", "µs", "ms", "s"];
const formats = new Map();

export const isNumber = Number.isFinite;
/** @param {unknown} value */
export const isMissing = (value) => value === null || value === undefined;
/** @param {unknown} value */
export const isText = (value) => typeof value === "string";

/**
 * Rounds as Python does: from all the figures of the binary value, and a tie to the even one.
 * @param {number} value @param {Intl.NumberFormatOptions} options
 */
function rounded(value, options) {
  const key = JSON.stringify(options);
  if (!formats.has(key)) {
    formats.set(key, new Intl.NumberFormat("en-US", { roundingMode: "halfEven", useGrouping: false, ...options }));
  }
  return formats.get(key).format(value.toPrecision(40));
}

/** @param {number} value @param {number} places @param {boolean} [useGrouping] */
const fixed = (value, places, useGrouping = false) =>
  rounded(value, { minimumFractionDigits: places, maximumFractionDigits: places, useGrouping });

/**
 * Python's `g` format.
 * @param {number} value @param {number} digits
 */
function significant(value, digits) {
  const [figures, written] = rounded(value, { maximumSignificantDigits: digits, notation: "scientific" }).split("E");
  const power = Number(written);
  if (power >= -4 && power < digits) return String(Number(`${figures}e${power}`));
  return `${figures}e${power < 0 ? "-" : "+"}${String(Math.abs(power)).padStart(2, "0")}`;
}

/**
 * To `digits` significant figures, but with every figure before the point.
 * @param {number} value @param {number} [digits]
 */
export function number(value, digits = 3) {
  if (!isNumber(value)) return MISSING;
  const size = Math.abs(value);
  return size >= 10 ** digits - 0.5 && size < 1e15 ? fixed(value, 0, true) : significant(value, digits);
}

/** @param {number} value @param {number} steps */
function thousands(value, steps) {
  let step = 0;
  while (step < steps - 1 && Math.abs(value) >= 999.5 * 1000 ** step) step += 1;
  return step;
}

/** @param {number} value @param {string} [unit] */
export function prefixed(value, unit = "") {
  if (!isNumber(value)) return MISSING;
  const step = thousands(value, PREFIXES.length);
  return `${number(value / 1000 ** step)}${unit ? " " : ""}${PREFIXES[step]}${unit}`;
}

/**
 * The unit that suits a duration, and how many nanoseconds it is.
 * @param {number} ns
 * @returns {[string, number]}
 */
export function timeUnit(ns) {
  const step = thousands(ns, TIME_UNITS.length);
  return [TIME_UNITS[step], 1000 ** step];
}

/** @param {number} ns */
export function duration(ns) {
  if (!isNumber(ns)) return MISSING;
  const [unit, size] = timeUnit(ns);
  return `${number(ns / size)} ${unit}`;
}

/** @param {number} value */
export function percent(value) {
  if (!isNumber(value)) return MISSING;
  if (value && Math.abs(value) < LEAST_PCT) return value > 0 ? `<${LEAST_PCT}%` : `>-${LEAST_PCT}%`;
  return `${Math.abs(value) >= 9.95 ? fixed(value, 0) : significant(value, 2)}%`;
}

/**
 * Near 1 the second decimal matters.
 * @param {number} value
 */
function factor(value) {
  if (value < 0.1) return significant(value, 2);
  return value < 99.95 ? fixed(value, value < 9.995 ? 2 : 1) : number(value);
}

/** @param {number} value */
export const ratio = (value) => (isNumber(value) ? `${factor(value)}x` : MISSING);

/** @param {number} low @param {number} high @param {(value: number) => string} [format] */
export const interval = (low, high, format = factor) =>
  isNumber(low) && isNumber(high) ? `${format(low)} to ${format(high)}` : MISSING;

/**
 * A metric's value, which may be text. Counts up to a million keep every figure.
 * @param {Cell} value
 */
export function reading(value) {
  if (typeof value === "string") return value;
  return Math.abs(value) >= 1e6 ? prefixed(value) : number(value, 4);
}

/** @param {number} value @param {(value: number) => string} format */
export const signed = (value, format) => format(value).replace(/^(?=\d)/, value > 0 ? "+" : "");

/** @param {number} count @param {string} noun */
export const counted = (count, noun) =>
  `${number(count)} ${noun}${count === 1 ? "" : /(ch|s)$/.test(noun) ? "es" : "s"}`;

/** @param {string} text @param {number} most */
export const clipped = (text, most) => (text.length <= most ? text : `${text.slice(0, most - 1)}…`);

/**
 * Cuts the middle out, since similar names tend to differ at their ends.
 * @param {string} text @param {number} most
 */
export function shortened(text, most) {
  const tail = Math.floor(most / 2);
  return text.length <= most ? text : `${text.slice(0, most - tail - 1)}…${text.slice(-tail)}`;
}

const SHORT_NAME = 14;
const MOST_SHARED = 8;

/**
 * For a place that cuts text at its end. Long names begin near where they differ, or they would look alike.
 * @param {string} name @param {string[]} names
 */
export function toldApart(name, names) {
  if (names.length < 2 || names.every((one) => one.length <= SHORT_NAME)) return name;
  let same = 0;
  while (names.every((one) => same < one.length - 1 && one[same] === name[same])) same += 1;
  const wordStart = name.slice(0, same).search(/[^\s_,-]*$/);
  const from = Math.max(wordStart, same - MOST_SHARED);
  return from > 1 ? `…${name.slice(from)}` : name;
}

/** @param {string} text */
export const shellWord = (text) =>
  /^[\w,=.+/@][\w,=.+/@-]*$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
