// The selected event: its figures and arguments, the call that started it, and the way to its kernel's analysis.

import { button } from "../core/controls.js";
import { loadVariant } from "../core/data.js";
import { badge, card, empty, h, note } from "../core/dom.js";
import { clipped, counted, duration, number } from "../core/format.js";
import { address, toVariant } from "../core/selection.js";
import { aligner } from "./alignment.js";
import { figuresOf } from "./event_text.js";
import { labelOf, placeOfTrack, spanOf } from "./runs.js";
import { goTo, setRange, zoomTo } from "./stage.js";

const MOST_STARTED = 5;

/** @param {Child[][]} pairs */
const facts = (pairs) =>
  h(
    "dl.event-facts",
    null,
    pairs.filter(Boolean).map(([name, value]) => [h("dt", null, name), h("dd", null, value)]),
  );

/** @param {Stage} stage @param {TimedEvent} event @returns {Child[][]} */
function links(stage, { call, started, start }) {
  /** @param {TimedEvent} other @param {string} key */
  const link = (other, key) =>
    button(clipped(labelOf(other).name, 48), () => goTo(stage, other), { key, kind: "link" });
  const more = started?.length > MOST_STARTED && `and ${number(started.length - MOST_STARTED)} more`;
  return [
    call && ["Launched by", link(call, "launch call")],
    call && start >= call.start && ["After its call began", duration(start - call.start)],
    started && ["Started", [started.slice(0, MOST_STARTED).map((one, at) => link(one, `started ${at}`)), more]],
  ];
}

/** @param {Stage} stage @param {TimedEvent} event */
async function analysis(stage, event) {
  const [{ run }, label] = [event.track, labelOf(event)];
  const kernel =
    label.kernel && (await loadVariant(run.variant.name)).kernels.find((one) => one.label === label.kernel);
  const uncounted = label.kind === "kernel" && !label.is_counted && note("The variant's times leave this launch out.");
  if (!kernel) return uncounted;
  const changes = { ...(run !== stage.target && toVariant(run.variant.name)), kernel: kernel.label };
  const advice = kernel.details?.advice.map((one) => one.title) ?? [];
  return [
    uncounted,
    facts([
      ["This kernel", `${counted(kernel.launches, "launch")}, ${duration(kernel.mean_ns)} on average`],
      kernel.details?.bound.name && ["Bound", kernel.details.bound.name],
      advice.length > 0 && ["Advice", advice.join("; ")],
    ]),
    h("a", { href: address({ ...changes, view: "kernel" }) }, "Roofline and advice"),
  ];
}

/** @param {Stage} stage @param {TimedEvent} event */
async function oneEvent(stage, event) {
  const [{ track }, label] = [event, labelOf(event)];
  const swatch = h("span.swatch", { style: { background: stage.paints.get(track.run)[event.label].fill } });
  return [
    h("p.event-name", null, swatch, h("b", null, label.name), " ", badge(track.kind, "plain")),
    label.full_name && h("code.full-name", null, label.full_name),
    facts([
      stage.runs.length > 1 && ["Variant", track.run.variant.name],
      ["Track", `${placeOfTrack(track)} · ${track.lane}`],
      ...figuresOf(event),
      label.direction && ["Direction", label.direction],
      label.is_pageable && ["Host memory", "pageable"],
      ...links(stage, event),
      ...label.arguments,
    ]),
    await analysis(stage, event),
  ];
}

/** @param {TimedEvent[]} events */
function severalEvents(events) {
  const [from, to] = spanOf(events);
  return facts([
    ["Selected", counted(events.length, "event")],
    ["Their durations", duration(events.reduce((sum, { start, end }) => sum + end - start, 0))],
    ["First start to last end", duration(to - from)],
  ]);
}

/** @param {Stage} stage */
export async function detailsCard(stage) {
  const { selected } = stage;
  const head = { title: "Event", span: 4 };
  if (!selected.length) return card(head, empty("Click an event, or a row of the table, for its details."));
  const align = selected.length === 1 && aligner(stage.runs, selected[0]);
  const tools = [
    button("Zoom to it", () => zoomTo(stage, spanOf(selected)), { kind: "quiet" }),
    button("Make it the range", () => setRange(stage, spanOf(selected)), { kind: "quiet" }),
    align && button("Align here", align, { kind: "quiet" }),
  ];
  return card({ ...head, tools }, selected.length > 1 ? severalEvents(selected) : await oneEvent(stage, selected[0]));
}
