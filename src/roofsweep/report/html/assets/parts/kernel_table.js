// The table that selects a kernel. Any metric can be a column of it.

import { button, checkbox, picker } from "../core/controls.js";
import { card, h, note } from "../core/dom.js";
import { clipped, counted, reading } from "../core/format.js";
import { gridCard } from "../core/grid.js";
import { prefer, preferences, toggled } from "../core/preferences.js";
import { choose, oneOf, redraw, toKernel } from "../core/selection.js";
import { FULL_NAME_COLUMN, KERNEL_COLUMN, leftOut, TIME_COLUMNS, timeNotes, whose } from "./context.js";
import { placeOf } from "./metrics.js";

const TITLE = "Kernels";
const OWN_TITLES = [
  "Variant",
  "Bound",
  ...[KERNEL_COLUMN, FULL_NAME_COLUMN, ...TIME_COLUMNS].map(({ title }) => title),
];

/** @param {Partial<Arrangement>} changes */
function change(changes) {
  prefer(changes);
  redraw();
}

/**
 * A column that goes takes its filter along.
 * @param {string} key @param {boolean} wanted
 */
export function setColumn(key, wanted) {
  change({
    columns: toggled(preferences.columns, key, wanted),
    filters: preferences.filters.filter(([own]) => own !== key),
  });
}

/** @param {Kernel} kernel */
function nameCell({ label, details }) {
  const titles = [...(details?.advice ?? []), ...(details?.findings ?? [])].map((one) => one.title);
  const properties = { role: "img", "aria-label": "Has advice", title: titles.join("\n") };
  return [titles.length ? h("span.mark", properties, "!") : h("span.mark"), label];
}

/**
 * Vendors give many metrics one name. Such a one gets as much of its path as tells it from the rest.
 * @param {Definition} definition @param {Definition[]} definitions
 */
function titleOf(definition, definitions) {
  /** @type {((one: Definition) => string)[]} */
  const titles = [
    ({ section, name }) => (section === "Binary" ? `${name} (binary)` : name),
    ({ section, name }) => `${section} / ${name}`,
    (one) => `${placeOf(one)} / ${one.name}`,
    (one) => `${placeOf(one)} / ${one.name} in ${one.unit ?? "no unit"}`,
  ];
  const namesakes = definitions.filter(({ key, name }) => name === definition.name && key !== definition.key);
  /** @param {(one: Definition) => string} title */
  const isClear = (title) => ![...OWN_TITLES, ...namesakes.map(title)].includes(title(definition));
  return (titles.find(isClear) ?? titles.at(-1))(definition);
}

/** @param {Metrics} metrics @param {Definition} definition @returns {Column<Kernel>} */
function metricColumn(metrics, definition) {
  const values = metrics.column(definition);
  const { key, name, unit, description } = definition;
  const title = titleOf(definition, metrics.definitions);
  return {
    key,
    title,
    unit,
    description: [`${placeOf(definition)}: ${name}${unit ? ` (${unit})` : ""}`, description]
      .filter(Boolean)
      .join("\n\n"),
    value: (kernel) => values.get(kernel),
    format: reading,
    numeric: true,
    kind: "reading",
    actions: button("×", () => setColumn(key, false), { name: `Remove column ${title}`, kind: "icon" }),
    subtitle: unit,
  };
}

/** @param {Column<Kernel>} column @returns {Column<Kernel>} */
function withBar(column) {
  const key = column.key ?? column.field;
  const isOn = !preferences.plain.includes(key);
  const flip = () => change({ plain: toggled(preferences.plain, key, isOn) });
  const toggle = button("▬", flip, { name: `Bars in ${column.title}`, pressed: isOn, kind: "icon bars" });
  return preferences.bars ? { ...column, bar: isOn, actions: [toggle, column.actions] } : column;
}

/** @param {string[]} keys */
function absentColumns(keys) {
  /** @param {string} key */
  const name = (key) => clipped(key.match(/"((?:[^"\\]|\\.)*)",(?:null|"[^"]*")\]$/)?.[1] ?? key, 60);
  const drop = () => change({ columns: preferences.columns.filter((key) => !keys.includes(key)) });
  return (
    keys.length > 0 &&
    note(
      `No column, since the page has no values for this variant: ${keys.map(name).join(", ")}. `,
      button("Remove", drop, { kind: "quiet" }),
    )
  );
}

/** @param {Variant} variant @param {Kernel} kernel @param {Metrics} metrics */
export function kernelTable(variant, kernel, metrics) {
  const isHidden = oneOf("table", ["shown", "hidden"]) === "hidden";
  const toggle = button(isHidden ? "Show table" : "Hide table", () => choose({ table: isHidden ? null : "hidden" }), {
    key: "kernel table",
    kind: "quiet",
  });
  const about = counted(variant.kernels.length, "kernel");
  if (isHidden) return card({ title: TITLE, about, tools: toggle });
  const definitions = new Map(metrics.definitions.map((definition) => [definition.key, definition]));
  const added = preferences.columns
    .filter((key) => definitions.has(key))
    .map((key) => metricColumn(metrics, definitions.get(key)));
  const isBounded = variant.kernels.some((one) => one.details?.bound.name);
  /** @type {Column<Kernel>[]} */
  const columns = [
    { ...KERNEL_COLUMN, cell: nameCell, also: (row) => row.kernel },
    FULL_NAME_COLUMN,
    isBounded && { title: "Bound", value: (row) => row.details?.bound.name, tip: (row) => row.details?.bound.sentence },
    ...[...added, ...TIME_COLUMNS].map(withBar),
  ];
  const items = metrics.definitions
    .filter(({ key }) => !preferences.columns.includes(key))
    .map((definition) => ({
      key: definition.key,
      text: definition.name,
      detail: [definition.id, placeOf(definition), definition.unit].filter(Boolean).join(" · "),
    }));
  const filters = new Map(preferences.filters);
  const tools = [
    picker("Add a metric as a column", items, ({ key }) => setColumn(key, true)),
    checkbox("Bars", preferences.bars, (bars) => change({ bars })),
    button("Clear filters", () => change({ filters: [] }), { kind: "quiet" }),
    toggle,
  ];
  /** @type {GridOptions<Kernel>} */
  const options = {
    id: "kernels",
    columns: columns.filter(Boolean),
    rows: variant.kernels,
    rowKey: (row) => row.label,
    selected: kernel.label,
    onselect: (row) => choose(toKernel(row.label)),
    filters,
    onfilter: () => prefer({ filters: [...filters].filter(([, text]) => text.trim()) }),
    height: 280,
  };
  return gridCard(
    { title: TITLE, about, tools, whose: whose(variant) },
    options,
    timeNotes(variant),
    absentColumns(preferences.columns.filter((key) => !definitions.has(key))),
    preferences.columns.length > 0 &&
      variant.held.metrics < variant.held.kernels &&
      leftOut(variant, "metrics", "metrics"),
  );
}
