// The search field, which steps through its hits in the order of time.

import { button, textField } from "../core/controls.js";
import { h } from "../core/dom.js";
import { counted, number } from "../core/format.js";
import { startOf } from "./runs.js";
import { change, goTo } from "./stage.js";

/** From the selected hit, or else from the left edge. It wraps around. @param {Stage} stage @param {number} step */
export function stepToHit(stage, step) {
  const { hits, selected, viewport } = stage;
  if (!hits.length) return;
  const at = hits.indexOf(selected.at(-1));
  const inSight = Math.max(
    hits.findIndex((hit) => startOf(hit) >= viewport.span[0]),
    0,
  );
  goTo(stage, hits.at((at < 0 ? inSight + Math.min(step, 0) : at + step) % hits.length));
}

/** @param {Stage} stage */
export function searchControls(stage) {
  const { hits, query, selected } = stage;
  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => event.key === "Enter" && stepToHit(stage, event.shiftKey ? -1 : 1);
  const at = hits.indexOf(selected.at(-1));
  const count = at < 0 ? counted(hits.length, "hit") : `${number(at + 1)} of ${number(hits.length)}`;
  const properties = { placeholder: "Search events…", class: "search", onkeydown };
  return [
    textField("Search events", query, (find) => change(stage, { find: find || null }), properties),
    query.trim() !== "" && [
      button("‹", () => stepToHit(stage, -1), { name: "Previous hit" }),
      button("›", () => stepToHit(stage, 1), { name: "Next hit" }),
      h("span.note", { role: "status", "aria-label": "Hits" }, count),
    ],
  ];
}
