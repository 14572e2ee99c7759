// Verdicts as Python gave them.

import { TIME } from "../core/columns.js";
import { badge, h } from "../core/dom.js";
import { interval, isNumber, number, ratio } from "../core/format.js";
import { gridCard } from "../core/grid.js";

/** @param {Data.Speedup} speedup */
export const intervalText = ({ low, high }) => (isNumber(low) ? `95% interval ${interval(low, high)}` : "no interval");

/**
 * For a tile.
 * @param {Data.Speedup} speedup
 */
export const ratioAndVerdict = (speedup) => [
  isNumber(speedup.ratio) && `${ratio(speedup.ratio)} `,
  badge(speedup.verdict),
];

/**
 * @template Row
 * @param {(row: Row) => Data.Speedup | null} speedupOf
 * @param {(row: Row) => string} verdictOf
 * @param {(row: Row) => Child} [verdictCell]
 * @param {string} [description]
 * @returns {Column<Row>[]}
 */
export function verdictColumns(
  speedupOf,
  verdictOf,
  verdictCell = (row) => badge(verdictOf(row)),
  description = "Over the baseline: above 1 is better",
) {
  return [
    {
      title: "Speed-up",
      value: (row) => speedupOf(row)?.ratio,
      numeric: true,
      format: ratio,
      blank: "",
      description,
    },
    {
      title: "95% interval",
      value: (row) => speedupOf(row)?.low,
      numeric: true,
      format: (low, row) => interval(low, speedupOf(row).high),
      blank: "",
      kind: "dim",
      csvTitle: "Speed-up low",
    },
    { title: "Speed-up high", value: (row) => speedupOf(row)?.high, only: "csv" },
    { title: "Verdict", value: verdictOf, cell: (row) => (verdictOf(row) ? verdictCell(row) : "") },
  ];
}

/**
 * Leaves out of the page the columns that are blank throughout.
 * @template Row @param {Column<Row>[]} columns @param {Row[]} rows
 */
export const withoutBlank = (columns, rows) =>
  columns.filter(
    (column) => column.blank !== "" || rows.some((row) => (column.value?.(row) ?? row[column.field] ?? "") !== ""),
  );

/** @param {Data.ChangeRow} row @param {boolean} withCause */
function kernelCell(row, withCause) {
  const isRenamed = row.baseline_label && row.baseline_label !== row.label;
  const lines = [isRenamed && `was ${row.baseline_label}`, withCause && row.speedup.cause, row.both_ratios];
  return [
    h("div.clip", null, row.label),
    [...lines, ...row.warnings].filter(Boolean).map((line) => h("div.cause", null, line)),
  ];
}

/**
 * A pair's kernels, each with its verdict. Their causes are left to a story that stands `above`.
 * @param {Head} head @param {Variant} target @param {Data.Pair} pair
 * @param {Partial<GridOptions<Data.ChangeRow>>} options
 */
export function changesCard(head, target, pair, options) {
  /** @type {Column<Data.ChangeRow>[]} */
  const columns = [
    {
      field: "label",
      title: "Kernel",
      kind: "story",
      cell: (row) => kernelCell(row, !head.above),
      tip: (row) => [row.label, row.match_note, row.speedup.cause].filter(Boolean).join("\n"),
    },
    { field: "baseline_label", title: "Baseline's kernel", only: "csv" },
    { field: "statistic", title: "Time of", kind: "dim" },
    { field: "baseline_ns", title: "Baseline", ...TIME },
    { field: "target_ns", title: "Target", ...TIME },
    {
      title: "Launches",
      value: (row) =>
        [...new Set([row.baseline_launches, row.target_launches].filter(isNumber))]
          .map((count) => number(count))
          .join(" to ") || null,
      numeric: true,
      only: head.span < 12 ? "csv" : null,
    },
    ...verdictColumns(
      (/** @type {Data.ChangeRow} */ row) => row.speedup,
      (row) => row.speedup.verdict,
    ),
    { title: "Cause", value: (row) => row.speedup.cause, only: "csv" },
  ];
  const rows = options.rows ?? pair.kernels;
  const positions = new Map(pair.kernels.map((row, at) => [row, String(at)]));
  return gridCard(
    { ...head, whose: { "Baseline variant": pair.baseline, "Target variant": target.name } },
    { id: "changes", columns: withoutBlank(columns, rows), rowKey: (row) => positions.get(row), ...options, rows },
  );
}

/**
 * The changes to the selection that open a row of a pair in the comparison. Only a removed kernel is the baseline's.
 * @param {Data.ChangeRow} row
 */
export const toChange = ({ target_kernels: [kernel = ""], baseline_kernels: [old] }) => ({
  kernel,
  baseline_kernel: kernel ? null : old,
});
