import { GAUGE, PERCENT } from "../core/columns.js";
import { card, empty, note } from "../core/dom.js";
import { number, prefixed } from "../core/format.js";
import { gridCard } from "../core/grid.js";

/** @param {number} value */
const amount = (value) => (Math.abs(value) >= 1e6 ? prefixed(value) : number(value));

/**
 * `uncounted` says why one kernel has no counters.
 * @param {Head} head @param {Variant} variant @param {Figure[]} rows @param {number} height
 * @param {string | null} [uncounted]
 */
export function speedOfLightCard(head, variant, rows, height, uncounted) {
  if (!rows.length) return card(head, empty(uncounted ?? variant.hints.speed_of_light));
  const descriptions = new Map(variant.descriptions);
  const isPartial = rows.some((row) => row.is_partial);
  /** @type {Column<Figure>[]} */
  const columns = [
    rows.some((row) => row.id) && { field: "id", title: "ID", blank: "", kind: "dim narrow" },
    {
      field: "metric",
      title: "Metric",
      kind: "name",
      tip: (row) => [row.metric, descriptions.get(row.metric)].filter(Boolean).join("\n\n"),
    },
    { field: "value", title: "Value", numeric: true, format: amount },
    { field: "peak", title: "Peak", numeric: true, format: amount },
    { field: "unit", title: "Unit", blank: "", kind: "dim" },
    { field: "pct_of_peak", title: "Of peak", ...GAUGE },
    isPartial && { field: "covered_pct", title: "Covers", ...PERCENT },
  ];
  return gridCard(
    head,
    { id: "speed-of-light", columns: columns.filter(Boolean), rows, height },
    isPartial && note("Covers: the share of the time that is in kernels which have this figure."),
  );
}
