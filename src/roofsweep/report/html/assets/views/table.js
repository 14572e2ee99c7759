// Every metric of a kernel, by category.

import { button, hasWords, segments, textField } from "../core/controls.js";
import { empty, h } from "../core/dom.js";
import { counted, isMissing, number } from "../core/format.js";
import { gridCard } from "../core/grid.js";
import { preferences } from "../core/preferences.js";
import { choose, chosen, chosenKernel, oneOf } from "../core/selection.js";
import { contextBar, leftOut, nothingMeasured, whose } from "../parts/context.js";
import { setColumn } from "../parts/kernel_table.js";
import { canBeColumn, isPinned, Metrics, metricColumns, placeOf, searchText, statistic } from "../parts/metrics.js";

const [PINNED, ALL] = ["★ Pinned", "All"];
const SCOPES = [
  ["kernel", "This kernel"],
  ["all", "All kernels"],
];

/** @param {Definition} metric */
function sendButton(metric) {
  const { key, name } = metric;
  const pressed = preferences.columns.includes(key);
  const properties = { name: `Send ${name} to the kernel table`, key: `send:${key}`, pressed, kind: "quiet" };
  return canBeColumn(metric)
    ? button(pressed ? "✓ Column" : "+ Column", () => setColumn(key, !pressed), properties)
    : "";
}

/**
 * Only the statistics that some row has.
 * @param {Metric[]} rows @param {boolean} withExtras @returns {Column<Metric>[]}
 */
function columnsFor(rows, withExtras) {
  /** @type {Column<Metric>[]} */
  const spreads = [
    statistic("Min", (row) => row.min),
    statistic("Median", (row) => row.median),
    statistic("Max", (row) => row.max),
  ];
  const names = [...new Set(rows.flatMap((row) => Object.keys(row.extra ?? {})))];
  /** @type {Column<Metric>[]} */
  const extras = names.map((name) => ({
    ...statistic(name, (row) => row.extra?.[name]),
    key: `extra:${name}`,
    only: withExtras ? null : "csv",
  }));
  const further = [...spreads, ...extras].filter((column) => rows.some((row) => !isMissing(column.value(row))));
  return [
    ...metricColumns(rows),
    { ...statistic("Value", (row) => row.value), tone: () => "strong", tip: (row) => row.value },
    ...further,
    { title: "Kernel table", only: "page", kind: "narrow", cell: sendButton },
    { field: "description", title: "Description", only: "csv" },
  ];
}

/** @param {Map<string, Metric[]>} tabs @param {string} current */
function tabList(tabs, current) {
  const names = [...tabs.keys()];
  /** @param {KeyboardEvent & {currentTarget: {children: Widget[]}}} event */
  const onkeydown = (event) => {
    const next = names[names.indexOf(current) + { ArrowDown: 1, ArrowUp: -1 }[event.key]];
    if (next === undefined) return;
    event.preventDefault();
    event.currentTarget.children[names.indexOf(next)].focus();
    choose({ section: next });
  };
  const buttons = [...tabs].map(([name, rows]) => {
    const state = { role: "tab", "aria-selected": name === current, tabindex: name === current ? 0 : -1 };
    const properties = {
      key: `section:${name}`,
      title: name,
      class: rows.length ? "" : "dim",
      onclick: () => choose({ section: name }),
    };
    return h("button", { ...state, ...properties }, h("span.clip", null, name), h("small", null, number(rows.length)));
  });
  return h(
    "div.card.tabs.scroll.span-3",
    { role: "tablist", "aria-label": "Category", "aria-orientation": "vertical", key: "tabs", onkeydown },
    buttons,
  );
}

export async function tableView() {
  const { variant, kernel } = await chosenKernel();
  if (!kernel) return [contextBar(variant), nothingMeasured(variant)];
  const metrics = await Metrics.of(variant);
  const hasTogether = metrics.rows(null).length > 0;
  const scope = oneOf("scope", hasTogether ? ["kernel", "all"] : ["kernel"]);
  const every = metrics.rows(scope === "kernel" ? kernel : null);
  const query = chosen("search") ?? "";
  const found = every.filter((row) => hasWords(searchText(row), query));
  const sections = [...new Set(every.map((row) => row.section))];
  /** @type {Map<string, Metric[]>} */
  const tabs = new Map().set(PINNED, found.filter(isPinned)).set(ALL, found);
  for (const name of sections)
    tabs.set(
      name,
      found.filter((row) => row.section === name),
    );
  const section = oneOf("section", [...tabs.keys()], ALL);
  const rows = tabs.get(section);
  const isMixed = !sections.includes(section);
  const search = textField(
    "Search metrics",
    query,
    (text) => choose({ search: text || null, section: query ? section : null }),
    { placeholder: "Search metrics…", class: "search" },
  );
  const why = kernel.details?.uncounted ?? (variant.advised.includes("metrics") && variant.hints.metrics);
  const lack = metrics.holds(kernel) ? why && empty(why) : leftOut(variant, "metrics", "metrics");
  const nothing =
    section === PINNED && !query
      ? "Pin a metric with its ☆, and it shows here and first in Comparison."
      : "No metric here fits the search.";
  return [
    contextBar(variant, kernel, {
      more: hasTogether && segments("Metrics of", SCOPES, scope, (own) => choose({ scope: own })),
    }),
    tabList(tabs, section),
    gridCard(
      {
        title: "Metrics",
        about: `${section}: ${counted(rows.length, "metric")}`,
        tools: search,
        span: 9,
        whose: whose(variant, scope === "kernel" ? kernel : { label: "All kernels" }),
        file: `${section} metrics`,
        above: lack,
      },
      {
        id: `metrics:${section}`,
        columns: columnsFor(rows, !isMixed),
        rows,
        group: isMixed ? placeOf : (row) => row.subsection,
        height: Math.max(innerHeight - 270, 300),
        nothing,
      },
    ),
  ];
}
