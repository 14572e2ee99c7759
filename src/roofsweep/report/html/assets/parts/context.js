// What the views of one variant share: its selectors, its warnings, and what to say of data that is not there.

import { COUNT, PERCENT, TIME } from "../core/columns.js";
import { select } from "../core/controls.js";
import { BEST, study } from "../core/data.js";
import { badge, card, empty, h, note, notices, prose } from "../core/dom.js";
import { counted, percent, shellWord } from "../core/format.js";
import { choose, toKernel, toVariant } from "../core/selection.js";
import { failureNotice } from "./failures.js";

/** @type {(field: keyof Data.KernelTimes, title: string, description: string) => Column<Data.KernelTimes>} */
const time = (field, title, description) => ({ field, title, description, ...TIME });

/** @type {Column<Data.KernelTimes>} */
export const KERNEL_COLUMN = { field: "label", title: "Kernel", kind: "name", tip: (row) => row.kernel };
/** @type {Column<Data.KernelTimes>} */
export const FULL_NAME_COLUMN = { field: "kernel", title: "Full name", only: "csv" };
/** @type {Column<Data.KernelTimes>[]} */
export const TIME_COLUMNS = [
  { field: "time_pct", title: "Share", ...PERCENT, description: "Of the variant's time" },
  { field: "launches", title: "Launches", ...COUNT, description: "In one run" },
  time("total_ns", "Total", "The sum of a run's launches"),
  time("mean_ns", "Mean", "The mean launch"),
  time("median_ns", "Median", "The median launch"),
  time("min_ns", "Min", "The shortest launch"),
  time("max_ns", "Max", "The longest launch"),
];

/** @param {string} name @param {string} value @param {(value: string) => void} onchange */
export function variantSelect(name, value, onchange) {
  /** @param {Data.VariantEntry} variant */
  const mark = ({ failed, place }) => (failed ? " (failed)" : place.best ? ` (${BEST})` : "");
  const options = study.variants.map((variant) => [variant.name, variant.name + mark(variant)]);
  return select(name, options, value, onchange);
}

/** @param {Variant} variant */
export const kernelOptions = (variant) =>
  variant.kernels.map((one) => [one.label, `${one.label} · ${percent(one.time_pct)}`]);

/**
 * For a table's file: whose it is.
 * @param {Variant} variant @param {{label: string}} [kernel]
 */
export const whose = (variant, kernel) => ({ Variant: variant.name, ...(kernel && { Kernel: kernel.label }) });

/**
 * A warning is said once, after the variants that it is about unless that is all of them.
 * @param {...Variant} shown
 */
export function variantNotices(...shown) {
  const distinct = [...new Map(shown.map((variant) => [variant.name, variant])).values()];
  const failures = distinct.filter(({ failure }) => failure).map(({ failure }) => failureNotice(failure));
  const warnings = [...new Set(distinct.flatMap((variant) => variant.warnings))].map((text) => {
    const names = distinct.filter((variant) => variant.warnings.includes(text)).map(({ name }) => name);
    return names.length === distinct.length ? text : `${names.join(" and ")}: ${text}`;
  });
  return [notices(failures, "bad", "Failures"), notices(warnings)];
}

/**
 * What the profiler's reader says to collect on these topics, if anything.
 * @param {Variant} variant @param {...Topic} topics
 */
export const advised = (variant, ...topics) =>
  [...new Set(topics.filter((topic) => variant.advised.includes(topic)).map((topic) => variant.hints[topic]))].join(
    " ",
  );

/**
 * `kernel` and `more` add controls, and `others` are further variants whose warnings matter here.
 * @param {Variant} variant @param {Kernel} [kernel] @param {{more?: Child, others?: Variant[]}} [options]
 */
export function contextBar(variant, kernel, { more, others = [] } = {}) {
  const facts = [variant.device, variant.profiler, counted(variant.kernels.length, "kernel")].filter(Boolean);
  const bar = h(
    "div.context",
    null,
    variantSelect("Variant", variant.name, (name) => choose(toVariant(name))),
    kernel && select("Kernel", kernelOptions(variant), kernel.label, (label) => choose(toKernel(label))),
    more,
    h(
      "div.facts",
      null,
      facts.map((fact) => badge(fact, "plain")),
    ),
  );
  return [bar, variantNotices(variant, ...others)];
}

/** @param {Variant} variant */
export const timeNotes = ({ time_notes }) => time_notes.length > 0 && note(prose(time_notes.join(" ")));

/** @param {Variant} variant */
export const nothingMeasured = (variant) => card({ title: "No kernels" }, empty(variant.why_empty));

/**
 * `view` is the database's view that has what the page left out.
 * @param {Variant} variant @param {"details" | "metrics"} what @param {string} view
 */
export function leftOut(variant, what, view) {
  const held = variant.held[what];
  const which = held ? `all but the ${counted(held, "longest kernel")} of ${variant.name}` : variant.name;
  const sql = `SELECT * FROM ${view} WHERE variant = '${variant.name.replaceAll("'", "''")}'`;
  const quoted = /["$`\\!]/.test(sql) ? shellWord(sql) : `"${sql}"`;
  return h(
    "div.empty",
    null,
    h("p", null, `To stay small, this page leaves out the ${what} of ${which}. The database has them:`),
    h("pre", null, `roofsweep show study.db ${shellWord(variant.name)}\nroofsweep query study.db ${quoted}`),
  );
}
