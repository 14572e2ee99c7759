// Every variant of a problem, as a table.

import { COUNT, TIME } from "../core/columns.js";
import { study } from "../core/data.js";
import { badge, note } from "../core/dom.js";
import { gridCard } from "../core/grid.js";
import { scoreText } from "../core/score.js";
import { choose, toVariant } from "../core/selection.js";
import { verdictColumns, withoutBlank } from "./verdicts.js";

/** @param {Data.VariantEntry} variant */
function heldText({ held }) {
  const cut = /** @type {const} */ (["details", "metrics"]).filter((what) => held[what] < held.kernels);
  return cut.map((what) => (held[what] ? `some ${what}` : what)).join(", ") || null;
}

/** @param {string} name @param {Data.VariantEntry[]} entrants @returns {Column<Data.VariantEntry>} */
function parameterColumn(name, entrants) {
  const own = (/** @type {Data.VariantEntry} */ row) => row.params.find(([key]) => key === name);
  return {
    key: `parameter:${name}`,
    title: name,
    value: (row) => own(row)?.[1],
    format: (_, row) => own(row)[2],
    numeric: entrants.every((row) => typeof own(row)?.[1] !== "string"),
    blank: "",
  };
}

/** @param {Data.ContestEntry} contest @returns {Column<Data.VariantEntry>[]} */
function timeColumns({ statistic, by_both_objectives, is_disputed }) {
  return [
    {
      ...(study.is_printed ? { numeric: true, format: scoreText } : TIME),
      title: study.is_printed ? study.measure : "Time",
      value: ({ place }) => place.score,
      bar: !by_both_objectives,
      colour: ({ place }) => (!is_disputed && (place.best || place.tied) ? "var(--good)" : "var(--accent)"),
      kind: by_both_objectives ? "" : "gauge",
      description: statistic,
    },
    by_both_objectives && {
      title: "Launches",
      value: ({ place }) => place.launches,
      ...COUNT,
    },
    by_both_objectives && {
      ...TIME,
      title: "A launch",
      value: ({ place }) => place.launch_time_ns,
      description: "The sum of each kernel's mean launch",
    },
    { title: "Runs", value: ({ place }) => place.runs, numeric: true },
  ];
}

/** @param {Data.ContestEntry} contest @param {Data.VariantEntry[]} entrants */
export function rankingCard(contest, entrants) {
  const several = (/** @type {"device" | "baseline"} */ field) =>
    new Set(entrants.map((row) => row[field]).filter(Boolean)).size > 1;
  /** @type {Column<Data.VariantEntry>[]} */
  const columns = [
    {
      title: "Rank",
      value: ({ place }) => place.rank,
      format: (rank, row) => `${row.place.tied ? "=" : ""}${rank}`,
      blank: "–",
      kind: "narrow",
      description: "= is tied with the first",
    },
    { field: "name", title: "Variant", kind: "name", tip: (row) => row.name },
    ...study.tuned.map((name) => parameterColumn(name, entrants)),
    several("device") && { field: "device", title: "Device", blank: "", kind: "dim" },
    ...timeColumns(contest),
    ...verdictColumns(
      (/** @type {Data.VariantEntry} */ row) => row.change,
      (row) => row.verdict,
      (row) => badge(row.verdict, row.failed ? "failed" : row.verdict),
    ),
    several("baseline") && { title: "Against", value: (row) => row.change && row.baseline, blank: "", kind: "dim" },
    { title: "Why", field: "why", blank: "", kind: "name dim", tip: (row) => row.why },
    { title: "Left out", value: heldText, blank: "", kind: "dim", description: "What this page has no room for" },
  ];
  return gridCard(
    { title: "Ranking", about: contest.problem, whose: contest.problem ? { Problem: contest.problem } : {} },
    {
      id: "ranking",
      columns: withoutBlank(columns.filter(Boolean), entrants),
      rows: entrants,
      height: 340,
      rowKey: (row) => row.name,
      onselect: (row) => choose({ view: "summary", ...toVariant(row.name) }),
    },
    note(contest.statistic),
  );
}
