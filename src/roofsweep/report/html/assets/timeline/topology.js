// The tree of nodes, processes, devices, streams and threads, whose boxes show and hide tracks.

import { h } from "../core/dom.js";
import { prefixed, toldApart } from "../core/format.js";
import { KINDS } from "./runs.js";
import { change, toTracks } from "./stage.js";

// A run with more tracks than this starts with its streams and threads folded.
const MOST_UNFOLDED = 12;

/** @param {Track} track */
const pathOf = ({ run, node, process, device, lane, kind }) =>
  [run.variant.name, node, process, device ?? "Host", lane, KINDS[kind]].filter(Boolean);

/** @param {Stage} stage @param {Track[]} tracks @param {string} text @param {string[]} path */
function box(stage, tracks, text, path) {
  const shown = tracks.filter((track) => track.run.shown.includes(track)).length;
  const checked = shown === tracks.length;
  /** @param {Track} track */
  const isShown = (track) => (tracks.includes(track) ? !checked : track.run.shown.includes(track));
  const name = path.join(" / ");
  const onchange = () => change(stage, toTracks(stage, isShown));
  const input = h("input", { type: "checkbox", checked, key: `show:${name}`, "aria-label": name, onchange });
  Object.assign(input, { indeterminate: shown > 0 && !checked });
  const events = tracks.reduce((sum, track) => sum + track.events.length, 0);
  const variants = stage.runs.map(({ variant }) => variant.name);
  const label = path.length === 1 ? toldApart(text, variants) : text;
  return [input, h("span.clip", { title: text }, label), h("small", { title: "Events" }, prefixed(events))];
}

/** The branches under `path`. @param {Stage} stage @param {Track[]} tracks @param {string[]} path @returns {Child[]} */
function branches(stage, tracks, path) {
  /** @type {Map<string, Track[]>} */
  const groups = new Map();
  for (const track of tracks) {
    const name = pathOf(track)[path.length];
    groups.set(name, [...(groups.get(name) ?? []), track]);
  }
  return [...groups].map(([name, own]) => {
    const [here, left] = [[...path, name], pathOf(own[0]).length - path.length - 1];
    if (left === 0 || (left === 1 && own.length === 1)) {
      return h("label.twig", null, box(stage, own, left ? own[0].title : name, here));
    }
    const key = `branch:${here.join(" / ")}`;
    const open = left > 1 || stage.runs.flatMap((run) => run.tracks).length <= MOST_UNFOLDED;
    const summary = h("summary.twig", { key: `${key}:summary` }, box(stage, own, name, here));
    return h("details", { key, open }, summary, branches(stage, own, here));
  });
}

/** @param {Stage} stage */
export function topology(stage) {
  const tracks = stage.runs.flatMap((run) => run.tracks);
  const tree = h(
    "div.scroll",
    { key: "topology", role: "group", "aria-label": "Topology" },
    branches(stage, tracks, []),
  );
  return h("div.topology", null, tree);
}
