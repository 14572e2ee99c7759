// One variant: where its time goes, its roofline and its speed of light.

import { axis, chartCard, colour, hoverText, literal, seriesColour } from "../core/chart.js";
import { GAUGE } from "../core/columns.js";
import { segments, select } from "../core/controls.js";
import { part, study } from "../core/data.js";
import { card, empty, h } from "../core/dom.js";
import { duration, isNumber, percent, shortened, timeUnit } from "../core/format.js";
import { gridCard } from "../core/grid.js";
import { address, choose, chosenKernel, oneOf, toKernel } from "../core/selection.js";
import {
  contextBar,
  FULL_NAME_COLUMN,
  KERNEL_COLUMN,
  leftOut,
  nothingMeasured,
  TIME_COLUMNS,
  timeNotes,
  whose,
} from "../parts/context.js";
import { rooflineCard } from "../parts/roofline_card.js";
import { speedOfLightCard } from "../parts/speed_of_light.js";

const HEIGHT = 290;
const PIES = [
  ["total_ns", "Duration"],
  ["launches", "Launches"],
];

/** @type {Column<Data.KernelTimes>} */
const WHOLE_COLUMN = { field: "whole_ns", title: "Sum per run", format: duration };

/** @param {string} field */
const columnOf = (field) => TIME_COLUMNS.find((column) => column.field === field);
/** @param {Column<Data.KernelTimes>} column @returns {(row: Data.KernelTimes) => string} */
const hover = (column) => (row) => hoverText(row.label, `${column.title}: ${column.format(row[column.field])}`);
/** @param {Column<Data.KernelTimes>} column */
const unknown = (column) => empty(`The profiler recorded no ${column.title.toLowerCase()} for these kernels.`);

/** @param {Top} top */
function topTable({ variant, kernel, rows, pick }) {
  /** @param {Data.KernelTimes} row */
  const cell = (row) => [h("span.swatch", { style: { background: seriesColour(rows.indexOf(row)) } }), row.label];
  const times = TIME_COLUMNS.map((column) => (column.field === "time_pct" ? { ...column, ...GAUGE } : column));
  const tools = h("a", { href: address({ view: "kernel" }) }, "Kernel details");
  return gridCard(
    { title: "Top kernels", whose: whose(variant), tools },
    {
      id: "top",
      columns: [{ ...KERNEL_COLUMN, cell }, FULL_NAME_COLUMN, ...times],
      rows,
      rowKey: (row) => row.label,
      selected: kernel.label,
      onselect: pick,
    },
    timeNotes(variant),
  );
}

/** @param {Top} top */
function pieChart({ variant, kernel, rows, pick }) {
  const by = oneOf(
    "pie",
    PIES.map(([field]) => field),
  );
  const column = by === "launches" ? columnOf(by) : WHOLE_COLUMN;
  const tools = segments("Pie chart by", PIES, by, (pie) => choose({ pie }));
  const head = { title: "Share", file: `Share of ${by === "launches" ? by : "time"}: ${variant.name}`, tools, span: 4 };
  if (!rows.every((row) => isNumber(row[column.field]))) return card(head, unknown(column));
  const values = rows.map((row) => /** @type {number} */ (row[column.field]));
  const whole = values.reduce((sum, value) => sum + value);
  const shares = values.map((value) => percent((100 * value) / whole));
  const pie = {
    type: "pie",
    labels: rows.map((_, at) => `kernel ${at}`),
    values,
    pull: rows.map((row) => (row === kernel && rows.length > 1 ? 0.07 : 0)),
    marker: { colors: rows.map((_, at) => seriesColour(at)), line: { color: colour("card"), width: 1.5 } },
    hovertext: rows.map((row, at) => `${hover(column)(row)}<br>${shares[at]}`),
    hoverinfo: "text",
    text: shares,
    textinfo: "text",
    textposition: "inside",
    insidetextorientation: "horizontal",
    hole: 0.55,
    sort: false,
    direction: "clockwise",
  };
  const middle = `<b>${column.format(kernel[column.field])}</b><br>${column.title.toLowerCase()}<br>${literal(shortened(kernel.label, 18))}`;
  const layout = { uniformtext: { mode: "hide", minsize: 10 }, annotations: [{ text: middle, showarrow: false }] };
  /** @type {Handlers[string]} */
  const click = ({ points: [point] }) => pick(rows[point.pointNumber]);
  return chartCard(head, { id: "pie", height: HEIGHT, data: [pie], layout, on: { click } });
}

/** @param {Top} top */
function barChart({ variant, kernel, rows, pick }) {
  const column = columnOf(
    oneOf(
      "bars",
      TIME_COLUMNS.map(({ field }) => field),
      "total_ns",
    ),
  );
  const options = TIME_COLUMNS.map(({ field, title }) => [field, title]);
  const tools = select("Bar chart by", options, column.field, (bars) => choose({ bars }), { labelled: false });
  const head = { title: "By kernel", file: `${column.title} by kernel: ${variant.name}`, tools, span: 8 };
  const values = rows.map((row) => /** @type {number} */ (row[column.field]));
  if (!values.some(isNumber)) return card(head, unknown(column));
  const [unit, size] = column.format === duration ? timeUnit(Math.max(...values)) : [column.unit, 1];
  const bars = {
    type: "bar",
    orientation: "h",
    x: values.map((value) => (isNumber(value) ? value / size : null)),
    y: rows.map((_, at) => at),
    width: Math.min(0.72, rows.length / 8),
    marker: { color: rows.map((_, at) => seriesColour(at)), opacity: rows.map((row) => (row === kernel ? 1 : 0.55)) },
    text: values.map((value) => column.format(value)),
    textposition: "outside",
    constraintext: "none",
    cliponaxis: false,
    hovertext: rows.map(hover(column)),
    hoverinfo: "text",
  };
  const ticktext = rows.map((row) => (row === kernel ? `<b>${literal(row.label)}</b>` : literal(row.label)));
  const layout = {
    xaxis: axis(
      column.format === duration
        ? `${column.description} (${unit})`
        : unit
          ? `${column.title} (${unit})`
          : column.title,
      {
        range: [0, (1.12 * Math.max(...values)) / size || 1],
      },
    ),
    yaxis: axis("", {
      tickvals: bars.y,
      ticktext,
      range: [rows.length - 0.5, -0.5],
      showgrid: false,
      ticklabelstandoff: 6,
    }),
  };
  /** @type {Handlers[string]} */
  const click = ({ points: [point] }) => pick(rows[point.pointNumber]);
  return chartCard(head, { id: "bars", height: HEIGHT, data: [bars], layout, on: { click } });
}

/** @param {Variant} variant */
async function activityCard(variant) {
  const activity = await part("activity", variant.id);
  const tools = h("a", { href: address({ view: "timeline" }) }, "Timeline");
  return activity && card({ title: "Activity", tools }, h("p.lead", null, activity.sentence));
}

export async function summaryView() {
  const { variant, kernel } = await chosenKernel();
  if (!kernel) return [contextBar(variant), nothingMeasured(variant)];
  const rows = [...variant.kernels.slice(0, study.top), variant.others].filter(Boolean);
  /** @type {Top["pick"]} */
  const pick = (row) => choose(row === variant.others ? { view: "kernel" } : toKernel(row.label));
  const top = { variant, kernel, rows, pick };
  const subjects = [{ variant, kernels: variant.kernels }];
  const system = {
    title: "System speed of light",
    about: "all kernels, weighted by time",
    span: 6,
    whose: whose(variant),
  };
  const shares = [pieChart(top), barChart(top)];
  const limits = [
    rooflineCard({ title: "Roofline", span: 6 }, { id: "summary-roofline", subjects, selected: kernel, height: 420 })
      .element,
    variant.speed_of_light
      ? speedOfLightCard(
          system,
          variant,
          variant.speed_of_light.map(({ figure, ...rest }) => ({ ...figure, ...rest })),
          490,
        )
      : card(system, leftOut(variant, "details", "speed_of_light")),
  ];
  const charts = rows.length > 1 ? [shares, limits] : [limits, shares];
  return [contextBar(variant, kernel), await activityCard(variant), topTable(top), charts];
}
