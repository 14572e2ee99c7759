// How a variant was measured.

import { TIME } from "../core/columns.js";
import { quantityLabel, rateText, study } from "../core/data.js";
import { badge, card, empty, h, note } from "../core/dom.js";
import { isNumber, reading } from "../core/format.js";
import { gridCard } from "../core/grid.js";
import { chosenKernel } from "../core/selection.js";
import { contextBar, whose } from "../parts/context.js";
import { withoutBlank } from "../parts/verdicts.js";

/** @type {Column<Scalar[]>[]} */
const PAIR_COLUMNS = [
  { field: 0, title: "Name", kind: "dim" },
  {
    field: 1,
    title: "Value",
    format: (value) =>
      isNumber(value)
        ? value.toLocaleString("en-US", { maximumSignificantDigits: 15, useGrouping: Math.abs(value) >= 1e6 })
        : String(value),
    kind: "prose",
  },
];

/** @param {Variant} variant @param {string} title @param {Scalar[][]} rows @param {string} [nothing] */
function pairsCard(variant, title, rows, nothing) {
  const head = { title, span: 4, whose: whose(variant) };
  return rows.length
    ? gridCard(head, { id: title, columns: PAIR_COLUMNS, rows, height: 420 })
    : card(head, empty(nothing));
}

/** @param {Variant} variant */
function commandCard({ measured }) {
  const reports = [...new Set(measured.runs.map((run) => run.report).filter(Boolean))];
  const main = measured.runs.find((run) => run.mode === "counters" && run.report)?.report ?? reports[0];
  const entries = [
    ["Command", measured.command ?? "The profiler did not record it."],
    ["Build", measured.build],
    ["Commit", measured.commit],
    ["Vendor's report", main],
  ];
  return card(
    { title: "Command and report" },
    h(
      "dl",
      null,
      entries
        .filter(([, text]) => text)
        .map(([name, text]) => [h("dt", null, name), h("dd", null, h("pre", null, text))]),
    ),
    main && !main.startsWith("/") ? note("Paths are relative to the study's folder.") : null,
  );
}

/** @param {Variant} variant */
function runsCard(variant) {
  /** @type {(field: keyof Data.RunRow, title: string, kind?: string) => Column<Data.RunRow>} */
  const text = (field, title, kind = "dim") => ({ field, title, blank: "", kind, tip: (row) => row[field] });
  /** @type {Column<Data.RunRow>[]} */
  const columns = [
    text("name", "Run", "name"),
    { field: "mode", title: "Mode" },
    { field: "status", title: "Status", cell: (row) => badge(row.status) },
    { field: "total_ns", title: "Kernel time", description: "The sum of the run's launches", ...TIME, blank: "" },
    { field: "wall_ns", title: "Wall time", ...TIME, blank: "" },
    { field: "printed", title: study.measure, numeric: true, format: reading, blank: "" },
    text("profiler", "Taken by"),
    text("device", "Device"),
    text("host", "Host"),
    text("tool_version", "Version"),
    text("started", "Started"),
    text("reason", "Reason", "prose"),
    text("report", "Report", "name dim"),
    text("log", "Log", "name dim"),
  ];
  const rows = variant.measured.runs;
  return gridCard(
    { title: "Runs", whose: whose(variant) },
    { id: "runs", columns: withoutBlank(columns, rows), rows, height: 340, nothing: "It has no run." },
  );
}

/** @param {Variant} variant */
function roofsCard(variant) {
  const head = { title: "Roofs", about: "as they hold for the longest kernel", whose: whose(variant) };
  if (!variant.roofs) return null;
  if (!variant.roofs.every.length) return card({ title: "Roofs" }, empty(variant.hints.roofs));
  /** @type {Column<Data.Roof>[]} */
  const columns = [
    { field: "quantity", title: "Of", format: quantityLabel },
    {
      field: "per_s",
      title: "Roof",
      unit: "/s",
      numeric: true,
      format: (value, row) => rateText(row.quantity, value),
    },
    { field: "basis", title: "Basis" },
    { field: "note", title: "Note", blank: "", kind: "prose dim" },
  ];
  return gridCard(head, { id: "roofs", columns, rows: variant.roofs.every.map(({ roof }) => roof) });
}

export async function workloadView() {
  const { variant } = await chosenKernel();
  const { system, profiler, environment, work } = variant.measured;
  const declared = [
    ["workload", variant.workload],
    ...variant.params.map(([key, , written]) => [key, written]),
    ...environment.map(([key, value]) => [`env: ${key}`, value]),
    ...work.map(([pattern, quantity, amount]) => [`work: ${pattern}: ${quantity}`, amount]),
  ];
  return [
    contextBar(variant),
    commandCard(variant),
    pairsCard(variant, "Parameters", declared),
    pairsCard(variant, "Profiler settings", profiler, "No run finished, so none were recorded."),
    pairsCard(variant, "System", system, "The profiler recorded no system details."),
    runsCard(variant),
    roofsCard(variant),
  ];
}
