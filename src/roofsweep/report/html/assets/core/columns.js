// What the tables' columns of one kind share.

import { duration, number, percent, prefixed } from "./format.js";

export const TIME = { unit: "ns", numeric: true, format: duration };
export const COUNT = { numeric: true, format: (/** @type {number} */ count) => number(count) };
export const BYTES = { unit: "B", numeric: true, format: (/** @type {number} */ bytes) => prefixed(bytes, "B") };
export const PERCENT = { unit: "%", numeric: true, format: percent };
export const GAUGE = { ...PERCENT, bar: 100, kind: "gauge" };

const SHORT_NAME = 14;

/**
 * Which variant a row is of, in a narrow column. Long names lose the words that they all begin with, or they would
 * look alike once cut. With one variant, only the CSV has the column.
 * @template R
 * @param {string[]} names @param {(row: R) => string} nameOf @returns {Column<R>}
 */
export function variantColumn(names, nameOf) {
  const words = names[0].split(/(?<=[\s_,-])/);
  const starts = words.map((_, count) => words.slice(0, count).join(""));
  const shared = starts.findLast((start) => names.every((name) => name.startsWith(start) && name !== start));
  const isCut = shared && names.some((name) => name.length > SHORT_NAME);
  return {
    title: "Variant",
    value: nameOf,
    cell: (row) => (isCut ? `…${nameOf(row).slice(shared.length)}` : nameOf(row)),
    tip: nameOf,
    kind: "reading",
    only: names.length > 1 ? undefined : "csv",
  };
}
