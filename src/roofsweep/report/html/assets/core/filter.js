// A column's filter: conditions such as `> 10us` or `LIKE %gemm%`, joined by AND and OR.
// analysis/filters.py reads the same language, and tests/vectors/filters.json holds the two together.

import { isMissing, isNumber, isText } from "./format.js";

export const FILTER_HELP =
  "Text, LIKE %text%, NOT LIKE, or >, <, =, >=, <=, != with a number such as 10, 2.5k or 40us. Join with AND, OR.";

const JOINT = /(?<!\w)(?:"[^"]*"|'[^']*')(?!\w)|\s(and|or)(?!\S)/gi;
const CONDITION = /^(>=|<=|!=|==?|>|<|(?:not\s+)?like\b)?\s*(.*)$/is;
const NUMBER = /^([-+]?(?:(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d*)?|\.\d+))(?:[eE]([-+]?\d{1,3}))?\s*(\S*)$/;
// Each ending's power of ten.
const PREFIXES = { "": 0, k: 3, K: 3, M: 6, G: 9, T: 12, P: 15, E: 18 };
const PLAIN = { ...PREFIXES, "%": 0, x: 0 };
const TIMES = { ...PREFIXES, ns: 0, us: 3, µs: 3, μs: 3, ms: 6, s: 9 };
const SHOWN = { ...PLAIN, ...TIMES };
const IGNORED = Object.fromEntries(Object.keys(SHOWN).map((ending) => [ending, 0]));
/** @type {Record<string, (value: number, bound: number) => boolean>} */
const ORDERS = {
  ">": (value, bound) => value > bound,
  "<": (value, bound) => value < bound,
  ">=": (value, bound) => value >= bound,
  "<=": (value, bound) => value <= bound,
};

class Unreadable extends Error {}

/**
 * The ending moves the exponent, since 4.1 times 1e6 is not 4.1e6.
 * @param {string} text @param {Record<string, number>} powers
 */
function quantity(text, powers) {
  const [, digits, exponent = 0, ending] = text.match(NUMBER) ?? [];
  if (!digits || !Object.hasOwn(powers, ending)) return null;
  return Number(`${digits.replaceAll(",", "")}e${Number(exponent) + powers[ending]}`);
}

/**
 * Nobody types seventeen figures: what is shown as 11.3 ms equals 11.3ms, 11300us and a plain 11.3.
 * @param {string} text @param {string} operand @param {Record<string, number>} powers
 */
function readsAs(text, operand, powers) {
  const hasEnding = quantity(operand, { "": 0 }) === null;
  return quantity(text, hasEnding ? SHOWN : IGNORED) === quantity(operand, powers);
}

/** @param {string} operand @param {string} title @param {Record<string, number>} powers */
function noNumber(operand, title, powers) {
  const pointed = operand.replaceAll(".", "").replaceAll(",", ".");
  if (operand.includes(",") && quantity(pointed, powers) !== null) {
    return `'${operand}' has a comma that does not separate thousands. Write decimals with a point: ${pointed}.`;
  }
  const endings = powers === TIMES ? "ns, us, ms or s" : "k, M, G, T or P";
  return `'${operand}' is not a number for '${title}'. A number may end in ${endings}.`;
}

/**
 * SQL's LIKE: `%` is any text and `_` any character. Each piece is sought once, so no pattern can run away.
 * @param {string} pattern
 * @returns {(text: string) => boolean}
 */
function like(pattern) {
  const sources = pattern.split("%").map((piece) => piece.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replaceAll("_", "."));
  const pieces = sources.map((source, at) => {
    return new RegExp(`${at === 0 ? "^" : ""}${source}${at === sources.length - 1 ? "$" : ""}`, "gisu");
  });
  return (text) => {
    let from = 0;
    return pieces.every((piece) => {
      piece.lastIndex = from;
      const found = piece.test(text);
      from = piece.lastIndex;
      return found;
    });
  };
}

/**
 * With no relation, text contains the operand and a number equals it.
 * @param {string[]} piece @param {FilterColumn} column @returns {(value: any, texts: string[]) => boolean}
 */
function condition([joint, text], { title, unit, values }) {
  const [, relation = "", written] = text.match(CONDITION);
  if (!written) throw new Unreadable(`a value must follow ${(relation || joint).toUpperCase()}.`);
  const operand = written.replace(/^(["'])(.*)\1$/s, "$2");
  if (/like/i.test(relation)) {
    const fits = like(operand);
    return (_, texts) => texts.some(fits) !== /^not/i.test(relation);
  }
  const [hasText, hasNumbers, order] = [values.some(isText), values.some(isNumber), ORDERS[relation]];
  if (order && hasText && !hasNumbers) {
    throw new Unreadable(`'${title}' holds text, so it takes LIKE, = or !=, not ${relation}.`);
  }
  const powers = unit === "ns" ? TIMES : PLAIN;
  const bound = quantity(operand, powers);
  if (bound === null && (order || (hasNumbers && !hasText))) throw new Unreadable(noNumber(operand, title, powers));
  if (order) return (value) => isNumber(value) && order(value, bound);
  if (!relation && bound === null && operand.includes("%") && operand === written) {
    throw new Unreadable(
      `'${operand}' has a % but no LIKE. Put LIKE before it, or quote text that holds %, AND or OR.`,
    );
  }
  const lower = operand.toLowerCase();
  /** @param {any} value @param {string[]} texts */
  const equals = (value, texts) =>
    isText(value)
      ? texts.some((one) => (relation ? one.toLowerCase() === lower : one.toLowerCase().includes(lower)))
      : bound !== null && (value === bound || readsAs(texts[0], operand, powers));
  return (value, texts) => equals(value, texts) !== (relation === "!=");
}

/**
 * Each condition, after the word that joins it to the last.
 * @param {string} text
 */
function pieces(text) {
  const joints = [...text.matchAll(JOINT)].filter((found) => found[1]);
  /** @type {[string, number][]} */
  const starts = [
    ["or", 0],
    ...joints.map(
      /** @returns {[string, number]} */ (found) => [found[1].toLowerCase(), found.index + found[0].length],
    ),
  ];
  return starts.map(([joint, start], at) => [joint, text.slice(start, joints[at]?.index).trim()]);
}

/**
 * `column` has a `title`, a `unit` and its `values`. Gives either `passes(value, texts)`, where the first text is the
 * one shown, or the `fault` that keeps the filter from being read. What is missing passes no filter.
 * @param {string} text @param {FilterColumn} column
 * @returns {{passes?: (value: Cell, texts: string[]) => boolean, fault?: string}}
 */
export function parseFilter(text, column) {
  /** @type {ReturnType<typeof condition>[][]} */
  const alternatives = [];
  try {
    for (const piece of pieces(text.trim())) {
      if (piece[0] === "or") alternatives.push([]);
      alternatives.at(-1).push(condition(piece, column));
    }
  } catch (error) {
    if (error instanceof Unreadable) return { fault: error.message };
    throw error;
  }
  return {
    passes: (value, texts) => !isMissing(value) && alternatives.some((all) => all.every((test) => test(value, texts))),
  };
}
