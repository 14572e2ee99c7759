// A variant's span, split into kernels and the causes of idle time, with its longest gaps, its ranks and advice.

import { COUNT, TIME, variantColumn } from "../core/columns.js";
import { announce, badge, card, h, note, prose } from "../core/dom.js";
import { duration, percent, toldApart } from "../core/format.js";
import { gridCard } from "../core/grid.js";
import { change } from "./stage.js";
import { padded, spanText } from "./viewport.js";

const GAPS_HEIGHT = 196;

/** @param {string} key */
const swatch = (key) => h("span.swatch", { "data-part": key });

/** @param {ActivitySide} side @param {number} longest @param {string[]} order @param {string[]} names */
function spanBar({ variant, activity }, longest, order, names) {
  const ordered = activity.parts.toSorted((one, other) => order.indexOf(one.key) - order.indexOf(other.key));
  const parts = ordered.map(({ key, label, ns, pct }) => {
    const title = `${label}: ${duration(ns)} (${percent(pct)})`;
    return h("span", { "data-part": key, title, style: { width: `${pct}%` } }, pct >= 8 && duration(ns));
  });
  const style = { width: `${longest ? (100 * activity.span_ns) / longest : 0}%` };
  return [
    h("span.clip", { title: variant.name }, names.length > 1 ? toldApart(variant.name, names) : "Span"),
    h("div", null, h("div.span-bar", { role: "img", "aria-label": `Span of ${variant.name}`, style }, parts)),
    h("b", null, duration(activity.span_ns)),
  ];
}

/** @param {Data.Remedy} advice */
function adviceItem({ rule, title, text, gain_pct }) {
  const gain = gain_pct > 0 && badge(`up to ${percent(gain_pct)} of the span`, "gain");
  return h(
    "details.advice",
    { key: `remedy:${rule}` },
    h("summary", null, h("span.clip", { title }, title), gain),
    h("p", null, prose(text)),
  );
}

/** The words are of the target, and the bars share one scale. @param {ActivitySide[]} sides @param {number} span */
function spanCard(sides, span) {
  const { variant, activity } = sides.at(-1);
  const longest = Math.max(...sides.map((side) => side.activity.span_ns));
  const names = sides.map((side) => side.variant.name);
  const labels = new Map(sides.flatMap((side) => side.activity.parts.map(({ key, label }) => [key, label])));
  const legend = [...labels].map(([key, label]) => h("span", null, swatch(key), label));
  return card(
    { title: "Activity", about: `of ${variant.name}, in its median timing run`, span },
    h("p.lead", null, activity.sentence),
    h(
      "div.spans",
      null,
      sides.map((side) => spanBar(side, longest, [...labels.keys()], names)),
    ),
    h("div.toolbar.legend", null, legend),
    activity.notes.length > 0 && note(prose(activity.notes.join(" "))),
    activity.advice.length > 0 && h("div", null, activity.advice.map(adviceItem)),
  );
}

/** A gap becomes the range, so the table lists what the host did in it. @param {Stage} stage @param {ActivitySide[]} sides */
function gapsCard(stage, sides) {
  const rows = sides
    .flatMap(({ variant, activity }) => {
      const run = stage?.runs.find((one) => one.variant.id === variant.id);
      return activity.gaps.map((gap) => ({ ...gap, variant, run, start_ns: gap.start_ns + (run?.shift ?? 0) }));
    })
    .sort((one, other) => other.duration_ns - one.duration_ns);
  /** @param {(typeof rows)[number]} gap @returns {Span} */
  const spanOfGap = (gap) => [gap.start_ns, gap.start_ns + gap.duration_ns];
  /** @param {(typeof rows)[number]} gap */
  const onselect = (gap) => {
    if (!gap.run || gap.start_ns > gap.run.extent[1] + gap.run.shift) {
      announce("The page has no events of that part of the run.");
      return;
    }
    document.querySelector(".stage").scrollIntoView({ block: "nearest" });
    change(stage, { range: spanText(spanOfGap(gap)), zoom: spanText(padded(spanOfGap(gap), 0.25)) });
  };
  const names = sides.map(({ variant }) => variant.name);
  /** @type {Column<(typeof rows)[number]>[]} */
  const columns = [
    variantColumn(names, (gap) => gap.variant.name),
    { ...TIME, title: "Idle", field: "duration_ns", bar: true },
    { ...TIME, title: "From", field: "start_ns", only: "csv" },
    { title: "Cause", field: "cause", cell: (gap) => [swatch(gap.key), gap.cause] },
    { title: "The host was in", field: "around", kind: "name", blank: "", tip: (gap) => gap.around },
  ];
  return gridCard(
    {
      title: "Longest gaps",
      about: stage && "Click one to zoom to it.",
      span: 5,
      file: `${sides.at(-1).variant.name} gaps`,
    },
    {
      id: "gaps",
      columns,
      rows,
      height: GAPS_HEIGHT,
      rowKey: (gap) => spanText(spanOfGap(gap)),
      selected: stage?.range && spanText(stage.range),
      onselect: stage && onselect,
    },
  );
}

/** @param {ActivitySide[]} sides */
export function ranksCard(sides) {
  if (sides.every(({ activity }) => activity.ranks.length === 1)) return null;
  const rows = sides.flatMap(({ variant, activity }) => activity.ranks.map((rank) => ({ ...rank, variant })));
  /** @type {Column<(typeof rows)[number]>[]} */
  const columns = [
    { title: "Variant", value: (rank) => rank.variant.name, only: sides.length > 1 ? undefined : "csv" },
    { title: "Rank", field: "rank", numeric: true },
    { title: "Device", field: "device" },
    { title: "Launches", field: "launches", ...COUNT },
    { ...TIME, title: "Span", field: "span_ns", bar: true },
    { ...TIME, title: "Busy", field: "busy_ns", bar: true },
    { ...TIME, title: "Busy without collectives", field: "compute_ns", bar: true },
    { ...TIME, title: "Idle", field: "idle_ns", bar: true },
    { ...TIME, title: "Copies", field: "copy_ns" },
  ];
  const head = { title: "Ranks", file: `${sides.at(-1).variant.name} ranks` };
  return gridCard(head, { id: "ranks", columns, rows, height: GAPS_HEIGHT });
}

/** The baseline comes first. Without a `stage`, there is nothing to zoom. @param {ActivitySide[]} sides @param {Stage | null} stage */
export function activityCards(sides, stage) {
  const hasGaps = sides.some(({ activity }) => activity.gaps.length);
  return [spanCard(sides, hasGaps ? 7 : 12), hasGaps && gapsCard(stage, sides)];
}
