import { study } from "./data.js";
import { h } from "./dom.js";
import { isMissing, shortened } from "./format.js";

// As in report/text/tables.py. tests/vectors/cells.json holds the two together.
const FORMULA = /^(?:[=@\t\r]|[+-](?![\d.]+(?:[eE][+-]?\d+)?$))/;

const LONGEST_NAME = 200;

/**
 * Long names are cut, so that there is room for four of them and for what the file holds.
 * @param {string[]} names @param {string} what
 */
export const fileName = (names, what) =>
  [
    ...names
      .filter(Boolean)
      .slice(0, 4)
      .map((name) => shortened(name, 36)),
    what,
  ].join(" ");

/** @param {string} name @param {string} ending @param {string} url */
export function saveUrl(name, ending, url) {
  const stem = `${shortened(study.name, 30)}-${name}`.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-");
  h("a", { href: url, download: `${stem.slice(0, LONGEST_NAME).replace(/^-|-$/g, "")}.${ending}` }).click();
}

/** @param {string} name @param {string} ending @param {string} text */
export function saveText(name, ending, text) {
  const url = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  saveUrl(name, ending, url);
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

/**
 * Text that a spreadsheet would run as a formula gets a leading apostrophe.
 * @param {Cell} value
 */
export function csvCell(value) {
  if (typeof value !== "string") return isMissing(value) ? "" : String(value);
  const text = FORMULA.test(value) ? `'${value}` : value;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** @param {string} name @param {Cell[][]} rows */
export const saveCsv = (name, rows) =>
  saveText(name, "csv", rows.map((row) => `${row.map(csvCell).join(",")}\n`).join(""));
