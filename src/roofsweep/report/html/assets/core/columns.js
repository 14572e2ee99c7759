// What the tables' columns of one kind share.

import { duration, number, percent, prefixed, toldApart } from "./format.js";

export const TIME = { unit: "ns", numeric: true, format: duration };
export const COUNT = { numeric: true, format: (/** @type {number} */ count) => number(count) };
export const BYTES = { unit: "B", numeric: true, format: (/** @type {number} */ bytes) => prefixed(bytes, "B") };
export const PERCENT = { unit: "%", numeric: true, format: percent };
export const GAUGE = { ...PERCENT, bar: 100, kind: "gauge" };

/**
 * Which variant a row is of, in a narrow column. With one variant, only the CSV has it.
 * @template R
 * @param {string[]} names @param {(row: R) => string} nameOf @returns {Column<R>}
 */
export const variantColumn = (names, nameOf) => ({
  title: "Variant",
  value: nameOf,
  cell: (row) => toldApart(nameOf(row), names),
  tip: nameOf,
  kind: "reading",
  only: names.length > 1 ? undefined : "csv",
});
