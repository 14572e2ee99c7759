// The events of the range as a table, and the totals of those that pass its filters.

import { BYTES, COUNT, TIME, variantColumn } from "../core/columns.js";
import { select } from "../core/controls.js";
import { h, refill } from "../core/dom.js";
import { counted, reading } from "../core/format.js";
import { gridCard } from "../core/grid.js";
import { allChosen, keep, oneOf } from "../core/selection.js";
import { bytesOf, durationOf } from "./event_text.js";
import { instant } from "./ruler.js";
import { endOf, eventsWhere, keyOf, labelOf, placeOfTrack, startOf } from "./runs.js";
import { change, goTo } from "./stage.js";

const HEIGHT = 380;
const [TIME_OR_BLANK, BYTES_OR_BLANK] = [TIME, BYTES].map((column) => ({ ...column, blank: "" }));
/** @type {Record<string, [string, (event: TimedEvent) => string]>} */
const GROUPINGS = {
  name: ["Name", (event) => labelOf(event).name],
  kind: ["Kind", () => ""],
  track: ["Track", (event) => `${placeOfTrack(event.track)} · ${event.track.lane}`],
  place: ["Device or host", (event) => placeOfTrack(event.track)],
};

/** @param {Stage} stage @returns {Column<TimedEvent>[]} */
function eventColumns({ runs, paints }) {
  /** @param {TimedEvent} event */
  const cell = (event) => [
    h("span.swatch", { style: { background: paints.get(event.track.run)[event.label].fill } }),
    labelOf(event).name,
  ];
  /** @param {TimedEvent} event */
  const fullName = (event) => labelOf(event).full_name ?? labelOf(event).name;
  /** @param {TimedEvent} event */
  const level = (event) => (event.track.isLevel ? event.amount : null);
  const names = runs.map((run) => run.variant.name);
  const hasLevels = runs.some((run) => run.shown.some((track) => track.isLevel));
  return [
    variantColumn(names, (event) => event.track.run.variant.name),
    { title: "Name", value: GROUPINGS.name[1], cell, kind: "name", tip: fullName, also: fullName },
    { title: "Full name", value: fullName, only: "csv" },
    { title: "Kind", value: (event) => event.track.kind },
    { title: "Node", value: (event) => event.track.node, only: "csv" },
    { title: "Process", value: (event) => event.track.process, only: "csv" },
    {
      title: "Track",
      value: ({ track }) => `${track.device ?? "Host"} · ${track.lane}`,
      kind: "reading",
      tip: GROUPINGS.track[1],
    },
    { ...TIME_OR_BLANK, title: "Start", value: startOf, format: (ns) => instant(ns, 1000) },
    { ...TIME_OR_BLANK, title: "Duration", value: durationOf },
    { ...BYTES_OR_BLANK, title: "Size", value: bytesOf },
    { title: "Value", value: level, numeric: true, format: reading, blank: "", only: hasLevels ? undefined : "csv" },
  ];
}

/** Variants and kinds are never added together. @param {TimedEvent[]} events @param {string} by @param {Span} range */
function totalsOf(events, by, [from, to]) {
  /** @type {Map<string, EventTotals>} */
  const groups = new Map();
  for (const event of events) {
    const [{ kind, run }, name, ns] = [event.track, GROUPINGS[by][1](event), durationOf(event)];
    const key = `${run.variant.id} ${kind} ${name}`;
    if (!groups.has(key)) groups.set(key, { variant: run.variant.name, kind, name, count: 0 });
    const group = groups.get(key);
    group.count += 1;
    if (ns === null) continue;
    group.total = (group.total ?? 0) + ns;
    group.inside = (group.inside ?? 0) + Math.min(endOf(event), to) - Math.max(startOf(event), from);
    group.min = Math.min(group.min ?? ns, ns);
    group.max = Math.max(group.max ?? ns, ns);
    if (event.amount !== null) group.bytes = (group.bytes ?? 0) + event.amount;
  }
  return [...groups.values()].sort((one, other) => (other.inside ?? 0) - (one.inside ?? 0));
}

/** @param {Stage} stage @param {TimedEvent[]} events @param {string} by */
function groupsCard({ runs, range, target }, events, by) {
  /** @type {Column<EventTotals>[]} */
  const columns = [
    { title: "Variant", field: "variant", only: runs.length > 1 ? undefined : "csv" },
    by !== "kind" && { title: GROUPINGS[by][0], field: "name", kind: "name", tip: (row) => row.name },
    { title: "Kind", field: "kind" },
    { title: "Events", field: "count", ...COUNT },
    range && {
      ...TIME_OR_BLANK,
      title: "In the range",
      field: "inside",
      bar: true,
      description: "The part inside the range",
    },
    { ...TIME_OR_BLANK, title: "Total", field: "total", bar: !range, description: "Nested events each count in full" },
    { ...TIME_OR_BLANK, title: "Mean", value: (row) => (row.total === undefined ? null : row.total / row.count) },
    { ...TIME_OR_BLANK, title: "Min", field: "min" },
    { ...TIME_OR_BLANK, title: "Max", field: "max" },
    { ...BYTES_OR_BLANK, title: "Size", field: "bytes" },
  ];
  const rows = totalsOf(events, by, range ?? [-Infinity, Infinity]);
  return gridCard(
    { title: "Groups", about: "of the events that pass the filters", file: `${target.variant.name} events by ${by}` },
    { id: "groups", columns: columns.filter(Boolean), rows, height: HEIGHT },
  );
}

/** Each is written as its column's title, a colon and the filter. @param {Column<TimedEvent>[]} columns */
function chosenFilters(columns) {
  /** @param {string} text @returns {[string, string]} */
  const parts = (text) => [text.split(":", 1)[0], text.slice(text.indexOf(":") + 1)];
  const known = allChosen("where", (text) => columns.some(({ title, only }) => !only && text.startsWith(`${title}:`)));
  return new Map(known.map(parts));
}

/** The table of events, and the card of their groups if the reader asked for them. @param {Stage} stage */
export function tableCards(stage) {
  const { range, runs, selected, target } = stage;
  const [from, to] = range ?? [-Infinity, Infinity];
  /** An event that only touches the range is not in it, unless it has no length. @param {TimedEvent} event */
  const isInside = (event) =>
    event.end > event.start ? startOf(event) < to && endOf(event) > from : startOf(event) >= from && endOf(event) <= to;
  const [rows, columns] = [eventsWhere(runs, isInside), eventColumns(stage)];
  const [filters, by] = [chosenFilters(columns), oneOf("group", ["", ...Object.keys(GROUPINGS)])];
  const groups = by ? h("div") : null;
  const options = [["", "nothing"], ...Object.entries(GROUPINGS).map(([name, [title]]) => [name, title.toLowerCase()])];
  const when = range ? `from ${instant(from, (to - from) / 1000)} to ${instant(to, (to - from) / 1000)}` : null;
  const head = {
    title: "Events",
    about: `${counted(rows.length, "event")} of the visible tracks${when ? `, ${when}` : ". Drag over the ruler for a range."}`,
    tools: select("Group by", options, by, (group) => change(stage, { group: group || null })),
    file: `${target.variant.name} events`,
    span: 8,
  };
  const events = gridCard(head, {
    id: "events",
    columns,
    rows,
    rowKey: keyOf,
    selected: selected.length ? keyOf(selected.at(-1)) : null,
    onselect: (event) => goTo(stage, event),
    filters,
    onfilter: () => keep({ where: [...filters].filter(([, text]) => text.trim()).map((filter) => filter.join(":")) }),
    onrows: (passing) => groups && refill(groups, [groupsCard(stage, passing, by)]),
    height: HEIGHT,
    nothing: "No event of the visible tracks lies in the range.",
  });
  return { events, groups };
}
