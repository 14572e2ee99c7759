// The nights that `roofsweep track` has measured: every trend, and one of them with its intervals and its changes.

import { axis, chartCard, colour, errorBars, hoverText, literal } from "../core/chart.js";
import { COUNT } from "../core/columns.js";
import { part } from "../core/data.js";
import { badge, card, empty, h, note } from "../core/dom.js";
import { duration, interval, isNumber, reading, timeUnit } from "../core/format.js";
import { gridCard } from "../core/grid.js";
import { choose, oneOf } from "../core/selection.js";
import { gateNotice } from "../parts/failures.js";

/** @type {Record<string, string>} */
const TONES = { regressed: "bad", suspected: "warning", improved: "good", accepted: "gain" };
const LEAST_HEIGHT = 0.1;

/** @param {Data.TrendView} trend */
const formatOf = (trend) => (trend.unit === "ns" ? duration : reading);
/** @param {Data.TrendChange} change */
const toneOf = (change) => (change.slowdown < 1 ? "good" : change.is_accepted ? "accent" : "bad");

/** @param {Data.TrendView} trend @param {string[]} x */
function changeMarks(trend, x) {
  const across = { xref: "x", yref: "paper", y0: 0, y1: 1, layer: "below" };
  const shapes = trend.changes.flatMap((change) => {
    const color = colour(toneOf(change));
    const stretch = { x0: x[change.after], x1: x[change.by], fillcolor: color, opacity: 0.1, line: { width: 0 } };
    const line = { type: "line", x0: x[change.at], x1: x[change.at], line: { color, width: 1 } };
    return [{ ...across, type: "rect", ...stretch }, ...(change.kind === "step" ? [{ ...across, ...line }] : [])];
  });
  const annotations = trend.changes.map((change) => ({
    x: x[change.kind === "step" ? change.at : Math.floor((change.after + change.by) / 2)],
    y: 1,
    yref: "paper",
    yanchor: "bottom",
    showarrow: false,
    text: literal(change.kind === "step" ? change.finding : `${change.finding}, gradually`),
    font: { color: colour(toneOf(change)) },
  }));
  return { shapes, annotations };
}

/** @param {Data.TrendView} trend */
function trendChart(trend) {
  const head = { title: "Trend", about: trend.name, file: `history ${trend.name}`, span: 8 };
  const { nights } = trend;
  if (!nights) return card(head, empty("To stay small, the page leaves it out. `roofsweep query` reads history.db."));
  const [unit, size] = trend.unit === "ns" ? timeUnit(trend.latest) : [null, 1];
  /** @param {number[]} values */
  const scaled = (values) => values.map((value) => (isNumber(value) ? value / size : null));
  const [x, y, format] = [nights.date.map((date) => date.slice(0, 19)), scaled(nights.value), formatOf(trend)];
  const hovertext = x.map((date, at) =>
    hoverText(
      `${date.replace("T", " ")} UTC`,
      format(nights.value[at]),
      isNumber(nights.low[at]) && `95% interval ${interval(nights.low[at], nights.high[at], format)}`,
      nights.commit[at] && `commit ${nights.commit[at]}`,
    ),
  );
  const bounds = nights.value.map((value, at) => [value, nights.low[at], nights.high[at]]);
  const quiet = { x, mode: "lines", hoverinfo: "skip" };
  const baseline = trend.baseline / size;
  const data = [
    { ...quiet, y: x.map(() => baseline), line: { color: colour("muted"), width: 1, dash: "dash" } },
    { ...quiet, y: scaled(nights.level), line: { color: colour("ink"), width: 1.5, shape: "hv" } },
    {
      x,
      y,
      mode: "markers",
      marker: { color: colour("series-0"), size: x.length > 120 ? 4 : 6 },
      error_y: { ...errorBars(bounds, size), width: 0, color: colour("series-5") },
      hovertext,
      hoverinfo: "text",
    },
  ];
  // Noise must not fill the height.
  const include = [1 - LEAST_HEIGHT / 2, 1 + LEAST_HEIGHT / 2].map((share) => share * baseline);
  const layout = {
    xaxis: axis("Date (UTC)", { type: "date" }),
    yaxis: axis(unit ? `${trend.measure} (${unit})` : trend.measure, { autorangeoptions: { include } }),
    margin: { t: 24 },
    ...changeMarks(trend, x),
  };
  const key =
    "A point is a night, with its 95% interval. The solid line is the fitted level, the dashed one the baseline.";
  return chartCard(head, { id: "history", height: 340, data, layout }, note(key));
}

/** @param {Data.TrendView} trend */
function changesCard(trend) {
  const items = trend.changes.toReversed().map((change) => {
    const commits = change.commits.map((one) => h("li", null, h("code", null, one.hash.slice(0, 7)), " ", one.subject));
    const more =
      change.commit_count > commits.length && h("li", null, `and ${change.commit_count - commits.length} more`);
    const listed = commits.length > 1 && [
      h("summary", null, "The commits"),
      h("ul", null, commits, more),
      h("pre", null, `roofsweep bisect sweep.yaml ${change.good.slice(0, 12)} ${change.bad.slice(0, 12)}`),
    ];
    return h("li", null, change.sentence, listed && h("details", { key: `commits:${change.at}` }, listed));
  });
  const body = items.length ? h("ul.story", null, items) : empty("No step or creep beyond the threshold was found.");
  return card({ title: "Changes", span: 4 }, body);
}

/** @param {Data.TrendView[]} trends @param {Data.TrendView} chosen */
function trendsCard(trends, chosen) {
  /** @param {number} value @param {Data.TrendView} trend */
  const format = (value, trend) => formatOf(trend)(value);
  /** @type {Column<Data.TrendView>[]} */
  const columns = [
    { title: "Variant", field: "variant" },
    { title: "Kernel", field: "kernel", blank: "all" },
    { title: "Device", field: "device" },
    { title: "Measure", field: "measure" },
    { title: "Nights", field: "night_count", ...COUNT },
    { title: "Latest", field: "latest", numeric: true, format },
    { title: "Baseline", field: "baseline", numeric: true, format },
    { title: "Against it", field: "slowdown", numeric: true, format: (_, trend) => trend.against },
    { title: "Changes", value: (trend) => trend.changes.length, numeric: true },
    { title: "State", field: "state", cell: (trend) => badge(trend.state, TONES[trend.state] ?? "plain") },
  ];
  return gridCard(
    { title: "Trends" },
    {
      id: "trends",
      columns,
      rows: trends,
      rowKey: (trend) => trend.name,
      selected: chosen.name,
      onselect: (trend) => choose({ trend: trend.name }),
      height: 300,
    },
  );
}

export async function historyView() {
  const { view, problem } = await part("history");
  if (!view) return [card({ title: "History" }, empty(problem))];
  const { gate, trends } = view;
  const answer = h(
    "section.card.answer",
    { "aria-label": "Answer" },
    h("h2", null, view.headline),
    h("p.lead", null, `${view.span}.`),
    gateNotice(gate),
  );
  if (!trends.length) return [answer];
  const names = trends.map((trend) => trend.name);
  const chosen = trends[names.indexOf(oneOf("trend", names))];
  return [answer, trendsCard(trends, chosen), trendChart(chosen), changesCard(chosen)];
}
