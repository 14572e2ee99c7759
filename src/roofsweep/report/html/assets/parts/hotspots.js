// A kernel's hottest lines and instructions, and the source around them where the study holds it.

import { COUNT, GAUGE } from "../core/columns.js";
import { card, empty, h, note, prose } from "../core/dom.js";
import { isNumber, percent, prefixed } from "../core/format.js";
import { gridCard } from "../core/grid.js";
import { whose } from "./context.js";

/** @param {Data.HotRow} row */
const tone = (row) => (row.within ? "part" : null);

/** @param {"excess_passes" | "excess_sectors"} field @param {string} title @param {string} description @returns {Column<Data.HotRow>} */
const waste = (field, title, description) => ({
  field,
  title,
  description,
  numeric: true,
  format: (count) => prefixed(count),
  tone: (row) => (row[field] && !row.within ? "strong" : tone(row)),
});

/** @type {Column<Data.HotRow>[]} */
const COLUMNS = [
  { field: "place", title: "Place", kind: "place", tip: (row) => row.within, tone },
  { field: "within", title: "Within", only: "csv" },
  { field: "code", title: "Code", kind: "name code", blank: "", tip: (row) => row.code, tone },
  { field: "samples", title: "Samples", ...COUNT, tone },
  { field: "pct", title: "Share", ...GAUGE, tone },
  { field: "stall", title: "Main stall", blank: "", tone },
  waste("excess_passes", "Excess passes", "Shared-memory passes that bank conflicts added, per launch"),
  waste("excess_sectors", "Excess sectors", "Global sectors beyond those that perfect coalescing needs, per launch"),
];

/** @param {Data.Excerpt} excerpt */
function listing({ file, lines }) {
  const rows = lines.map(({ line, text, pct, is_hot }) =>
    h(
      "div",
      { "data-hot": is_hot },
      h("span", null, String(line)),
      h("span", null, isNumber(pct) ? percent(pct) : ""),
      h("code", null, text),
    ),
  );
  return h("div.listing", null, h("b", null, file), rows);
}

/** @param {Variant} variant @param {Kernel} kernel @returns {HTMLElement[]} */
export function hotSpotCards(variant, kernel) {
  const { rows, notes, excerpts } = kernel.details.hotspots;
  if (!rows.length) return [card({ title: "Hot spots" }, empty(notes.join(" ")))];
  const columns = COLUMNS.filter(({ field }) => rows.some((row) => row[field]));
  const table = gridCard(
    { title: "Hot spots", whose: whose(variant, kernel) },
    { id: "hotspots", columns, rows, height: 420 },
    note(prose(notes.join(" "))),
  );
  const source = h("div.scroll.listings", { key: "listings", tabindex: 0 }, excerpts.map(listing));
  return excerpts.length ? [table, card({ title: "Source", about: "around the hot lines" }, source)] : [table];
}
