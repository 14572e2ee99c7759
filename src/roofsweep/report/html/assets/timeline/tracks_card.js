// The card that holds the canvases, the tree and their controls.

import { button, menu, select } from "../core/controls.js";
import { card, h, note, notices, prose } from "../core/dom.js";
import { duration } from "../core/format.js";
import { addBookmark, bookmarkChips } from "./bookmarks.js";
import { density } from "./density.js";
import { searchControls } from "./hits.js";
import { KEY_HELP, takeKeys, ZOOM_STEP, zoomedBy } from "./keys.js";
import { minimap } from "./minimap.js";
import { Pane } from "./pane.js";
import { workMinimap, workPane, workRuler } from "./pointer.js";
import { ruler } from "./ruler.js";
import { change, setRange, zoomTo } from "./stage.js";
import { topology } from "./topology.js";

// In pixels: what the rest of the card and the page's header take of the window, and the least for a run's tracks.
const SURROUNDINGS = 330;
const LOWEST = 200;
const DENSITIES = [
  ["visible", "visible tracks"],
  ["all", "all tracks"],
];

/** @param {Stage} stage */
function rangeChip(stage) {
  const text = `Range: ${duration(stage.range[1] - stage.range[0])}`;
  return h(
    "span.chip",
    null,
    button(text, () => zoomTo(stage, stage.range), { name: "Zoom to the range", kind: "quiet" }),
    button("×", () => setRange(stage, null), { name: "Clear the range", kind: "icon" }),
  );
}

/** @param {Stage} stage */
function toolbar(stage) {
  const { viewport } = stage;
  const help = KEY_HELP.map(([keys, what]) => [h("dt", null, keys), h("dd", null, what)]);
  return h(
    "div.toolbar",
    null,
    h(
      "div.segments",
      null,
      button("−", () => viewport.jump(zoomedBy(stage, 1 / ZOOM_STEP)), { name: "Zoom out" }),
      button("+", () => viewport.jump(zoomedBy(stage, ZOOM_STEP)), { name: "Zoom in" }),
      button("Kernels", () => viewport.jump(viewport.usual), { name: "Fit the kernels" }),
      button("All", () => viewport.jump(viewport.whole), { name: "Fit all events" }),
    ),
    searchControls(stage),
    button("⚑ Bookmark", () => addBookmark(stage), { name: "Bookmark what is in sight" }),
    bookmarkChips(stage),
    stage.range && rangeChip(stage),
    h(
      "div.row.last",
      null,
      select("Density of", DENSITIES, stage.density, (value) => change(stage, { density: value })),
      menu("Mouse and keys", "keys", h("dl", null, help)),
    ),
  );
}

/** @param {Stage} stage @param {Child} tools @param {string[]} remarks */
export function tracksCard(stage, tools, remarks) {
  const { runs } = stage;
  const tooltip = h("div.tooltip", { role: "tooltip", hidden: true });
  const height = Math.max(Math.floor((innerHeight - SURROUNDINGS) / runs.length), LOWEST);
  const panes = runs.map((run) => {
    const pane = new Pane(stage, run, height);
    workPane(stage, pane, tooltip);
    const hidden = !run.shown.length && note("Every track is hidden. Tick one in the tree.");
    return [h("div.band", null, workRuler(stage, density(stage, run))), pane.element, hidden];
  });
  const canvases = h(
    "div.canvases",
    { tabindex: 0, key: "canvases", role: "application", "aria-label": "Tracks" },
    h("div.band.minimap", null, workMinimap(stage, minimap(stage))),
    h("div.band", null, workRuler(stage, ruler(stage))),
    panes,
  );
  takeKeys(stage);
  const notes = runs.flatMap((run) => run.notes.map((text) => [run.variant.name, ": ", prose(text)]));
  const about = runs.map(({ variant, source }) => `${variant.name}: ${source}`).join(" · ");
  return card(
    { title: "Timeline", about, tools },
    notices([...remarks, ...notes], "warning", "Left out"),
    toolbar(stage),
    h("div.stage", null, topology(stage), canvases, tooltip),
  );
}
