// A range of commits: time along them with the steps marked, and each commit in order.

import { axis, chartCard, colour, errorBars, hoverText, literal, seriesColour } from "../core/chart.js";
import { TIME } from "../core/columns.js";
import { select } from "../core/controls.js";
import { commitLines, study } from "../core/data.js";
import { badge, h, note, prose } from "../core/dom.js";
import { counted, isNumber, ratio, shortened } from "../core/format.js";
import { gridCard } from "../core/grid.js";
import { scoreText } from "../core/score.js";
import { address, choose, oneOf, toVariant } from "../core/selection.js";
import { shownValue, sweep, sweepScale, TO_SUMMARY } from "./sweep_charts.js";
import { verdictColumns, withoutBlank } from "./verdicts.js";

const [MOST_TICKS, MANY_COMMITS, MOST_LEVELS] = [10, 60, 3];

/** @param {Data.CommitEntry} commit */
const variantOf = ({ id }) => study.variants[id];
/** @param {Data.StepEntry} step */
const tone = ({ verdict }) => colour(verdict === "slower" ? "bad" : verdict === "faster" ? "good" : "ink");

/** @param {Data.ContestEntry} contest */
export const linesOf = (contest) => commitLines.filter((line) => line.problem === contest.problem);

/**
 * The variants of a problem that belong to no range.
 * @param {Data.ContestEntry} contest @param {Data.VariantEntry[]} entrants
 */
export function outsideRanges(contest, entrants) {
  const inside = new Set(linesOf(contest).flatMap(({ commits }) => commits.map(({ id }) => id)));
  return entrants.filter(({ id }) => !inside.has(id));
}

/** @param {Data.CommitEntry} commit */
function hover({ id, commit, date, subject, change, verdict }) {
  const [value] = sweep.points[id];
  const shown = isNumber(value) && `${sweep.label}: ${shownValue(value)}`;
  const finding = change && verdict !== "unconfirmed" ? change.finding : verdict;
  return hoverText(`${commit} ${date}`, shortened(subject, 80), shown, finding);
}

/** @param {Data.StepEntry} step */
function stepShapes(step) {
  const upright = { yref: "paper", y0: 0, y1: 1, x1: step.last, layer: "below" };
  const stretch = { type: "rect", x0: step.first + 0.5, fillcolor: tone(step), opacity: 0.1, line: { width: 0 } };
  const mark = { type: "line", x0: step.last, line: { color: tone(step), width: 1.5 } };
  return [step.last - step.first > 1 && stretch, !step.is_creep && mark]
    .filter(Boolean)
    .map((shape) => ({ ...upright, ...shape }));
}

/** @param {Data.StepEntry} step @param {number} at */
const stepNumber = (step, at) => ({
  text: `<b>${at + 1}</b>`,
  x: step.is_creep ? (step.first + step.last) / 2 : step.last,
  y: 1,
  yref: "paper",
  yanchor: "bottom",
  showarrow: false,
  font: { color: tone(step) },
});

/** @param {Data.CommitLine} line @param {Data.VariantEntry[]} others @returns {ChartSpec} */
function chart({ commits, steps }, others) {
  const levels = others.length > MOST_LEVELS ? [] : others.filter(({ id }) => isNumber(sweep.points[id][0]));
  const bounds = commits.map(({ id }) => sweep.points[id]);
  const values = [...commits, ...levels].map(({ id }) => sweep.points[id][0]).filter(isNumber);
  const [title, size] = sweepScale(values);
  const isCrowded = commits.length > MANY_COMMITS;
  /** @param {Data.CommitEntry[]} own */
  const points = (own) => ({
    x: own.map((commit) => commits.indexOf(commit)),
    customdata: own.map((commit) => variantOf(commit).name),
    hovertext: own.map(hover),
    hoverinfo: "text",
    showlegend: false,
  });
  const failed = commits.filter((commit) => variantOf(commit).place.time_ns === null);
  const data = [
    {
      ...points(commits),
      y: bounds.map(([value]) => (isNumber(value) ? value / size : null)),
      error_y: { ...errorBars(bounds, size), width: isCrowded ? 0 : 3 },
      mode: "lines+markers",
      line: { color: seriesColour(0), width: 1.5 },
      marker: { size: isCrowded ? 4 : 7 },
    },
    {
      ...points(failed),
      y: failed.map(() => 0.04),
      yaxis: "y2",
      mode: "markers",
      marker: { symbol: "x", color: colour("bad") },
    },
    ...levels.map(({ id, name }, at) => ({
      x: [0, commits.length - 1],
      y: Array(2).fill(sweep.points[id][0] / size),
      name: literal(shortened(name, 30)),
      mode: "lines",
      line: { color: seriesColour(at + 1), width: 1.5, dash: "dash" },
      hoverinfo: "skip",
    })),
  ];
  const tickvals = [...commits.keys()].filter((at) => at % Math.ceil(commits.length / MOST_TICKS) === 0);
  const ticktext = tickvals.map((at) => `${literal(commits[at].commit)}<br>${literal(commits[at].date)}`);
  // Noise within a few percent must not fill the height, and pass for a change.
  const [low, high] = [Math.min(...values) / size, Math.max(...values) / size];
  const include = values.length ? [low - 0.08 * Math.abs(high), high + 0.05 * Math.abs(high)] : [];
  const layout = {
    xaxis: axis("", { tickvals, ticktext, range: [-0.5, commits.length - 0.5], showgrid: false }),
    yaxis: axis(title, { autorangeoptions: { include } }),
    yaxis2: { overlaying: "y", range: [0, 1], visible: false, fixedrange: true },
    shapes: steps.flatMap(stepShapes),
    annotations: steps.map(stepNumber),
    margin: { t: 20 },
    showlegend: levels.length > 0,
  };
  return { id: "commits", height: 300, data, layout, on: TO_SUMMARY };
}

/** @param {Data.CommitLine} line */
function stepList({ commits, steps }) {
  const items = steps.map(({ text, first, last }) => {
    const [baseline, target] = [first, last].map((at) => variantOf(commits[at]).name);
    const href = address({ view: "comparison", ...toVariant(target), baseline });
    return h("li", null, text, " ", h("a", { href }, "Compare in full"));
  });
  return items.length ? h("ol.story", { "aria-label": "Steps" }, items) : null;
}

/** @param {Data.CommitLine} line @param {Data.ContestEntry} contest */
function table({ name, commits }, { problem, statistic }) {
  /** @type {Column<Data.CommitEntry>[]} */
  const columns = [
    { field: "commit", title: "Commit" },
    { field: "date", title: "Date", kind: "dim" },
    { field: "subject", title: "Subject", kind: "name", tip: (row) => row.subject },
    {
      ...(study.is_printed ? { title: study.measure, format: scoreText } : { ...TIME, title: "Time" }),
      value: (row) => variantOf(row).place.score,
      numeric: true,
      blank: "",
    },
    { title: "Runs", value: (row) => variantOf(row).place.runs, numeric: true },
    ...verdictColumns(
      (/** @type {Data.CommitEntry} */ row) => row.change,
      (row) => row.verdict,
      (row) => badge(row.verdict, variantOf(row).failed ? "failed" : row.verdict),
      "Over the last earlier commit that was timed",
    ),
    { field: "over_baseline", title: "Over the baseline", numeric: true, format: ratio, blank: "" },
  ];
  const about = [counted(commits.length, "commit"), name, problem].filter(Boolean).join(" · ");
  return gridCard(
    { title: "Commits", about, whose: problem ? { Problem: problem } : {} },
    {
      id: "commits",
      columns: withoutBlank(columns, commits),
      rows: commits,
      height: 420,
      rowKey: (row) => row.commit,
      onselect: (row) => choose({ view: "summary", ...toVariant(variantOf(row).name) }),
    },
    note(statistic),
  );
}

/**
 * The chart with its steps, and the table, of one of a problem's lines: by default the first that has a step.
 * @param {Data.ContestEntry} contest @param {Data.VariantEntry[]} others
 */
export function commitCards(contest, others) {
  const own = linesOf(contest);
  const names = own.map(({ name }) => name);
  const chosen = oneOf("setting", names, own.find(({ steps }) => steps.length)?.name);
  const line = own[names.indexOf(chosen)];
  const options = names.map((name) => [name, name]);
  const tools = own.length > 1 && select("Setting", options, chosen, (setting) => choose({ setting }));
  const head = { title: "Along the commits", tools, above: sweep.note && note(sweep.note) };
  const notes = line.notes.map((text) => note(prose(text)));
  return [chartCard(head, chart(line, others), stepList(line), notes), table(line, contest)];
}
