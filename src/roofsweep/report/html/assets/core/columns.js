// What the tables' columns of one kind share.

import { duration, number, percent, prefixed } from "./format.js";

export const TIME = { unit: "ns", numeric: true, format: duration };
export const COUNT = { numeric: true, format: (/** @type {number} */ count) => number(count) };
export const BYTES = { unit: "B", numeric: true, format: (/** @type {number} */ bytes) => prefixed(bytes, "B") };
export const PERCENT = { unit: "%", numeric: true, format: percent };
export const GAUGE = { ...PERCENT, bar: 100, kind: "gauge" };
