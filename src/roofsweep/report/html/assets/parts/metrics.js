// A kernel's metrics as rows: our own, then the vendor's.

import { button } from "../core/controls.js";
import { part, study } from "../core/data.js";
import { reading } from "../core/format.js";
import { prefer, preferences, toggled } from "../core/preferences.js";
import { redraw } from "../core/selection.js";

/** @type {WeakMap<Data.Definition[], Definition[]>} */
const keyedCatalogs = new WeakMap();

/**
 * The key holds the unit, so that values in different units are never set against each other.
 * @param {Data.Definition} stored @returns {Definition}
 */
function keyed({ metric, pinned }) {
  return { ...metric, pinned, key: JSON.stringify([metric.section, metric.subsection, metric.name, metric.unit]) };
}

const OWN = study.own_metrics.map(keyed);

/** @param {StoredMetric[]} stored @param {Definition[]} catalog @returns {Metric[]} */
function rowsOf(stored, catalog) {
  return stored.map(([at, value, min, max, median, extra]) =>
    min === true
      ? { ...catalog[at], value, min: value, max: value, median: value }
      : { ...catalog[at], value, min, max, median, extra },
  );
}

/**
 * The kernel table has its own columns for times.
 * @param {Definition} definition
 */
export const canBeColumn = ({ section }) => section !== "Time";

export class Metrics {
  /** @param {Variant} variant */
  static async of(variant) {
    const stored = await part("metrics", variant.id);
    const catalog = stored ? await part("catalog", stored.catalog) : [];
    if (!keyedCatalogs.has(catalog)) keyedCatalogs.set(catalog, catalog.map(keyed));
    return new Metrics(variant, stored, keyedCatalogs.get(catalog));
  }

  /** @param {Variant} variant @param {Data.VendorMetrics} stored @param {Definition[]} catalog */
  constructor(variant, stored, catalog) {
    this.positions = new Map(variant.kernels.map((kernel, at) => [kernel, at]));
    this.stored = stored;
    this.catalog = catalog;
    const own = new Set(variant.kernels.flatMap((kernel) => kernel.metrics.map(([at]) => OWN[at])));
    const every = [...[...own].filter(canBeColumn), ...catalog];
    /** All that a column can be made of, each key once. */
    this.definitions = [...new Map(every.map((definition) => [definition.key, definition])).values()];
  }

  /**
   * False if the page left this kernel's metrics out.
   * @param {Kernel} kernel
   */
  holds(kernel) {
    return this.positions.get(kernel) < this.stored?.kernels.length;
  }

  /**
   * With no kernel, the vendor's figures for all kernels together.
   * @param {Kernel} kernel
   */
  rows(kernel) {
    const vendors = kernel ? this.stored?.kernels[this.positions.get(kernel)] : this.stored?.together;
    return [...rowsOf(kernel?.metrics ?? [], OWN), ...rowsOf(vendors ?? [], this.catalog)];
  }

  /**
   * One metric, by kernel. Kernels may describe it differently, so it can have several places in a catalog.
   * @param {Definition} definition
   */
  column(definition) {
    const isOwn = OWN.includes(definition);
    const catalog = isOwn ? OWN : this.catalog;
    return new Map(
      [...this.positions].map(([kernel, at]) => {
        const stored = isOwn ? kernel.metrics : this.stored.kernels[at];
        return [kernel, stored?.findLast(([own]) => catalog[own].key === definition.key)?.[1]];
      }),
    );
  }
}

/** @param {Definition} definition */
export const placeOf = ({ section, subsection }) => [...new Set([section, subsection])].filter(Boolean).join(" / ");
/** @param {Definition} metric */
export const searchText = (metric) => `${metric.id ?? ""} ${metric.name} ${placeOf(metric)}`;

/** @param {Definition} definition */
export const isPinned = ({ key, pinned }) =>
  preferences.pins.includes(key) || (pinned && !preferences.unpinned.includes(key));

/** @param {Definition} metric */
function pinButton(metric) {
  const pressed = isPinned(metric);
  const flip = () => {
    const { pins, unpinned } = preferences;
    prefer({
      pins: toggled(pins, metric.key, !pressed),
      unpinned: toggled(unpinned, metric.key, pressed && metric.pinned),
    });
    redraw();
  };
  return button(pressed ? "★" : "☆", flip, {
    name: `Pin ${metric.name}`,
    key: `pin:${metric.key}`,
    pressed,
    kind: "icon",
  });
}

/** @template Row @param {string} title @param {(row: Row) => Cell} value @returns {Column<Row>} */
export const statistic = (title, value) => ({ title, value, numeric: true, format: reading, kind: "reading" });

/**
 * The columns that say which metric a row is.
 * @param {Definition[]} rows
 */
export function metricColumns(rows) {
  /** @type {Column<Definition>[]} */
  const columns = [
    { title: "Pin", only: "page", kind: "narrow", cell: pinButton },
    { field: "section", title: "Section", only: "csv" },
    { field: "subsection", title: "Subsection", only: "csv" },
    rows.some((row) => row.id) && { field: "id", title: "ID", blank: "", kind: "dim narrow" },
    {
      field: "name",
      title: "Metric",
      kind: "name",
      tip: (row) => [`${placeOf(row)}: ${row.name}`, row.description].filter(Boolean).join("\n\n"),
    },
    { field: "unit", title: "Unit", blank: "", kind: "dim" },
  ];
  return columns.filter(Boolean);
}
