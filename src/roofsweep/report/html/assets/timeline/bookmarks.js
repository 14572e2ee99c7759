// Places that the reader has marked. They are in the URL, so a link carries them.

import { button } from "../core/controls.js";
import { h } from "../core/dom.js";
import { clipped } from "../core/format.js";
import { allChosen, choose } from "../core/selection.js";
import { instant } from "./ruler.js";
import { labelOf } from "./runs.js";
import { parseSpan, spanText } from "./viewport.js";

// The variant's number, the span on its run's own clock, and a name.
const WRITTEN = /^(\d+)\.([-\d_]+)\.(.*)$/s;

/** Those of other variants stay in the URL. */
const allWritten = () => allChosen("mark", (text) => parseSpan(text.match(WRITTEN)?.[2] ?? "") !== null);

/** @param {Run} run @returns {Bookmark[]} */
export function chosenBookmarks(run) {
  return allWritten().flatMap((written) => {
    const [, variant, span, name] = written.match(WRITTEN);
    const [from, to] = parseSpan(span);
    return Number(variant) === run.variant.id ? [{ written, name, span: [from + run.shift, to + run.shift] }] : [];
  });
}

/** Marks what is in sight, under the name of the selected event or else its time. @param {Stage} stage */
export function addBookmark({ viewport, target, selected }) {
  const [from, to] = viewport.span;
  const name = selected.length ? clipped(labelOf(selected[0]).name, 60) : instant(from, viewport.length / 100);
  const written = `${target.variant.id}.${spanText([from - target.shift, to - target.shift])}.${name}`;
  viewport.save();
  choose({ mark: [...new Set([...allWritten(), written])] });
}

/** @param {Stage} stage */
export const bookmarkChips = ({ bookmarks, viewport }) =>
  bookmarks.map(({ written, name, span }, at) => {
    const remove = () => choose({ mark: allWritten().filter((other) => other !== written) });
    return h(
      "span.chip",
      null,
      button(`⚑ ${at + 1}  ${name}`, () => viewport.jump(span), {
        name: `Go to bookmark ${at + 1}`,
        kind: "quiet clip",
      }),
      button("×", remove, { name: `Remove bookmark ${at + 1}`, kind: "icon" }),
    );
  });
