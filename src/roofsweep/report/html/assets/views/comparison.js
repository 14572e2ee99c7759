// Any kernel of any variant against any other.

import { checkbox, hasWords, segments, select, textField } from "../core/controls.js";
import { difference, hasMoved } from "../core/difference.js";
import { card, empty, h, note, notices, prose } from "../core/dom.js";
import { counted, isMissing, percent, reading, signed } from "../core/format.js";
import { gridCard } from "../core/grid.js";
import { choose, chosen, oneOf } from "../core/selection.js";
import { leftOut, variantNotices } from "../parts/context.js";
import { isPinned, Metrics, metricColumns, placeOf, searchText, statistic } from "../parts/metrics.js";
import { chooseSides, chosenSides, isLone, pairOf, sideBar } from "../parts/sides.js";
import { chosenKernels, rowOf, verdictCard } from "../parts/verdict_card.js";
import { changesCard, toChange } from "../parts/verdicts.js";

const SETS = [
  ["common", "Common"],
  ["all", "All"],
];
/** @type {("min" | "median" | "max")[]} */
const SPREADS = ["min", "median", "max"];

/** @param {Data.Place} old @param {Data.Place} fresh */
function otherProblem(old, fresh) {
  const text = `The two sides solve different problems (${old.problem} and ${fresh.problem}), so they do different work.`;
  return old.problem && fresh.problem && old.problem !== fresh.problem && notices([text]);
}

/** @param {Metric} old @param {Metric} fresh @param {boolean} isJudged @returns {MetricPair} */
function sideBySide(old, fresh, isJudged) {
  const better = isJudged ? (old?.better ?? fresh?.better) : null;
  return { ...(old ?? fresh), old, fresh, ...difference(old?.value, fresh?.value, better) };
}

/** @param {Metric[][]} sides @param {boolean} isCommon @param {boolean} isJudged */
function differences([oldRows, freshRows], isCommon, isJudged) {
  const [old, fresh] = [oldRows, freshRows].map((rows) => new Map(rows.map((row) => [row.key, row])));
  const keys = [...new Set([...old.keys(), ...fresh.keys()])];
  const rows = keys.map((key) => sideBySide(old.get(key), fresh.get(key), isJudged));
  /** @param {MetricPair} row */
  const known = (row) => [row.old, row.fresh].filter((side) => !isMissing(side?.value)).length;
  const places = [...new Set(rows.map(placeOf))];
  /** @param {MetricPair} row */
  const order = (row) => (isPinned(row) ? -1 : places.indexOf(placeOf(row)));
  const kept = rows
    .filter((row) => isPinned(row) || known(row) >= (isCommon ? 2 : 1))
    .map((row) => ({ row, at: order(row) }));
  return kept.sort((one, other) => one.at - other.at).map(({ row }) => row);
}

/** @param {MetricPair[]} rows @param {Side[]} sides @param {boolean} withSpreads @returns {Column<MetricPair>[]} */
function differenceColumns(rows, [old, fresh], withSpreads) {
  /** @type {(name: "old" | "fresh", title: string) => Column<MetricPair>[]} */
  const side = (name, title) => [
    {
      ...statistic(title, (row) => row[name]?.value),
      tone: () => (withSpreads ? "strong" : null),
      tip: (row) => row[name]?.value,
    },
    ...SPREADS.map(
      /** @returns {Column<MetricPair>} */ (field) => ({
        ...statistic(field, (row) => row[name]?.[field]),
        key: `${name}:${field}`,
        csvTitle: `${title} ${field}`,
        only: withSpreads ? null : "csv",
      }),
    ),
  ];
  const tone = (/** @type {MetricPair} */ row) =>
    row.change ?? (row.difference ? (row.difference > 0 ? "up" : "down") : null);
  /** @type {Column<MetricPair>[]} */
  const values = [
    ...metricColumns(rows),
    ...(old.kernel ? side("old", "Baseline") : []),
    ...(fresh.kernel ? side("fresh", "Target") : []),
  ];
  if (isLone([old, fresh])) return values;
  return [
    ...values,
    { field: "difference", title: "Difference", numeric: true, format: (value) => signed(value, reading), tone },
    {
      field: "percent",
      title: "Percent",
      numeric: true,
      format: (value) => signed(value, percent),
      tone,
      kind: "tinted",
    },
    { field: "change", title: "Change", blank: "", tone },
  ];
}

/** @param {MetricChoices} choices */
function toolbar({ query, sections, section, set, written, threshold, isPair }) {
  const field = { placeholder: "off", inputmode: "decimal", size: 3, "aria-invalid": !(threshold >= 0) };
  return h(
    "div.toolbar",
    null,
    textField("Search metrics", query, (text) => choose({ search: text || null }), {
      placeholder: "Search metrics…",
      class: "search",
    }),
    select(
      "Category",
      [["", "Every category"], ...sections.map((name) => [name, name])],
      section,
      (own) => choose({ section: own || null }),
      { labelled: false },
    ),
    isPair && segments("Metrics shown", SETS, set, (own) => choose({ set: own })),
    isPair &&
      h(
        "label.field",
        null,
        h("span", null, "Threshold"),
        textField("Threshold", written, (text) => choose({ threshold: text || null }), field),
        "%",
      ),
    checkbox("Min, median, max", chosen("spreads") !== null, (wanted) => choose({ spreads: wanted ? 1 : null })),
  );
}

/** @param {Side[]} sides */
const whose = ([old, fresh]) => ({
  "Baseline variant": old.variant.name,
  "Baseline kernel": old.kernel?.label,
  "Target variant": fresh.variant.name,
  "Target kernel": fresh.kernel?.label,
});

/**
 * What the table cannot show, and why.
 * @param {Side[]} sides @param {Metrics[]} loaded @param {MetricChoices} choices
 */
function metricsCaveats(sides, loaded, { written, threshold, isPair }) {
  const [lacking, lone] = sides[0].kernel ? sides.toReversed() : sides;
  const text = `No kernel of ${lacking.variant.name} is matched with ${lone.kernel.label}, so it stands alone. Choose one above to compare them.`;
  const unread = `The threshold ${written} is ignored. Write a percent of 0 or more, with a point for decimals: 1.5.`;
  return [
    isPair ? !(threshold >= 0) && notices([unread], "bad") : notices([h("span", null, text)], "plain"),
    sides
      .filter(({ kernel }, at) => kernel && !loaded[at].holds(kernel))
      .map(({ variant }) => leftOut(variant, "metrics", "metrics")),
    sides.map(
      ({ variant, kernel }) =>
        kernel?.details?.uncounted && note(prose(`${variant.name}: ${kernel.details.uncounted}`)),
    ),
  ];
}

/**
 * As `is_part_against_whole` in analysis/kernel/coverage.py.
 * @param {Side[]} sides
 */
const isPartAgainstWhole = (sides) =>
  sides.some(({ kernel }, at) => kernel?.is_uneven && sides[1 - at].variant.has_whole_counters);

/**
 * Why no metric is judged better or worse, if none is.
 * @param {Side[]} sides @param {Data.ChangeRow} row
 */
function whyUnjudged(sides, row) {
  if (row?.speedup.verdict === "not compared") return "The two sides are not compared";
  return (
    isPartAgainstWhole(sides) && "The kernel has several shapes, and one side's counters cover only a few launches"
  );
}

/** @param {Side[]} sides @param {string | false} unjudged */
async function metricsCard(sides, unjudged) {
  const loaded = await Promise.all(sides.map(({ variant }) => Metrics.of(variant)));
  const [set, query, written] = [oneOf("set", ["common", "all"]), chosen("search") ?? "", chosen("threshold") ?? ""];
  const isPair = !isLone(sides);
  const every = differences(
    sides.map(({ kernel }, at) => (kernel ? loaded[at].rows(kernel) : [])),
    isPair && set === "common",
    !unjudged,
  );
  const sections = [...new Set(every.map((row) => row.section))];
  const section = oneOf("section", sections, "");
  const threshold = Number(written.replace("%", ""));
  const found = every.filter(
    (row) => isPinned(row) || ((!section || row.section === section) && hasWords(searchText(row), query)),
  );
  const moved = (/** @type {MetricPair} */ row) => hasMoved(row.old?.value, row.fresh?.value, threshold);
  const rows = written.trim() && threshold >= 0 ? found.filter((row) => isPinned(row) || moved(row)) : found;
  const choices = { query, sections, section, set, written, threshold, isPair };
  const hidden =
    found.length > rows.length ? `; the threshold hides ${counted(found.length - rows.length, "metric")}` : "";
  return gridCard(
    {
      title: "Metrics",
      about: counted(rows.length, "metric") + hidden,
      above: [toolbar(choices), metricsCaveats(sides, loaded, choices)],
      whose: whose(sides),
    },
    {
      id: "differences",
      columns: differenceColumns(rows, sides, chosen("spreads") !== null),
      rows,
      group: (row) => (isPinned(row) ? "Pinned" : placeOf(row)),
      isPinned,
      height: 620,
    },
    isPair &&
      note(
        unjudged
          ? `${unjudged}, so neither is better: orange is up and blue down.`
          : "Green is better and red worse. Where neither way is known to be better, orange is up and blue down.",
        " Each metric comes from a single run, so it has no verdict.",
      ),
  );
}

export async function comparisonView() {
  const sides = await chosenSides();
  const [old, fresh] = sides;
  const blank = sides.find(({ variant }) => !variant.kernels.length)?.variant;
  const top = [sideBar(sides), variantNotices(old.variant, fresh.variant)];
  if (blank) return [top, card({ title: "Nothing to compare", about: blank.name }, empty(blank.why_empty))];
  const pair = pairOf(old.variant, fresh.variant);
  const row = rowOf(sides, pair?.kernels ?? []);
  const byHand = row ? null : await chosenKernels(sides);
  /** @param {Data.ChangeRow} one */
  const onselect = (one) => chooseSides(sides, toChange(one));
  return [
    top,
    otherProblem(old.variant.place, fresh.variant.place),
    verdictCard(sides, pair, row, byHand),
    pair?.kernels.length > 1 &&
      changesCard({ title: "Kernels", span: 7 }, fresh.variant, pair, {
        selected: String(pair.kernels.indexOf(row)),
        onselect,
        height: 240,
      }),
    await metricsCard(sides, whyUnjudged(sides, row ?? byHand?.row ?? pair?.total)),
  ];
}
