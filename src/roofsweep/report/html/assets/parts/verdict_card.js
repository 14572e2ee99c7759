// What the comparison says of its two sides: of the variants, and of the two kernels.

import { part } from "../core/data.js";
import { badge, card, empty, figureTile, h, note, notices } from "../core/dom.js";
import { duration, isNumber, shellWord } from "../core/format.js";
import { isLone } from "./sides.js";
import { intervalText, ratioAndVerdict } from "./verdicts.js";

/**
 * The row of `rows` that is of these two kernels.
 * @param {Side[]} sides @param {Data.ChangeRow[]} rows
 */
export function rowOf([old, fresh], rows) {
  /** @param {string[]} labels @param {Side} side */
  const holds = (labels, { kernel }) => (kernel ? labels.includes(kernel.label) : !labels.length);
  return rows.find((one) => holds(one.baseline_kernels, old) && holds(one.target_kernels, fresh));
}

/**
 * The verdict of two kernels that are not matched, if the page has room for it.
 * @param {Side[]} sides
 */
export async function chosenKernels(sides) {
  const [old, fresh] = sides;
  const held = (await part("chosen", fresh.variant.id)) ?? [];
  return held.find(({ baseline, row }) => baseline === old.variant.name && rowOf(sides, [row]));
}

/** @param {Side[]} sides @param {boolean} ofKernels */
function command([old, fresh], ofKernels) {
  const kernels = ofKernels ? ["--kernels", ...[old, fresh].map(({ kernel }) => shellWord(kernel.label))] : [];
  return ["roofsweep compare study.db", ...[old, fresh].map(({ variant }) => shellWord(variant.name)), ...kernels].join(
    " ",
  );
}

/** @param {Side[]} sides */
function noVerdict(sides) {
  const [old, fresh] = sides;
  const isOneVariant = old.variant.name === fresh.variant.name;
  if (isOneVariant && old.kernel === fresh.kernel) return empty("Both sides are the same kernel. Choose another.");
  const devices = sides.map(({ variant }) => variant.device);
  const areOthers = !isLone(sides) && old.kernel.label !== fresh.kernel.label;
  const commands = [!isOneVariant && command(sides, false), areOthers && command(sides, true)].filter(Boolean);
  const text = "This page has no verdict for these two, so the differences below may be noise. This command gives one:";
  return [
    empty(text, h("pre", null, commands.join("\n"))),
    devices.every(Boolean) &&
      devices[0] !== devices[1] &&
      notices([`The two sides ran on different devices (${devices.join(" and ")}).`]),
  ];
}

/** @param {string} label @param {Data.ChangeRow} row */
function tile(label, row) {
  const { speedup, baseline_ns, target_ns, statistic } = row;
  if (["added", "removed"].includes(speedup.verdict)) {
    return figureTile(label, badge(speedup.verdict), `${duration(target_ns ?? baseline_ns)}, ${statistic}`);
  }
  const times = `${(row.printed ?? [baseline_ns, target_ns].map(duration)).join(" to ")}, ${statistic}`;
  const lines = [isNumber(speedup.ratio) && intervalText(speedup), row.both_ratios ?? row.withheld].filter(Boolean);
  return figureTile(label, ratioAndVerdict(speedup), [times, lines.map((line) => [h("br"), line])]);
}

/**
 * `matched` is the pair's row of these kernels. Failing that, the page may hold them as `chosen` by hand.
 * @param {Side[]} sides @param {Data.Pair} pair @param {Data.ChangeRow} matched @param {Data.ChosenKernels} chosen
 */
export function verdictCard(sides, pair, matched, chosen) {
  const head = { title: "Verdict", span: pair?.kernels.length > 1 ? 5 : 12 };
  const row = matched ?? chosen?.row;
  if (!pair && !row) return card(head, noVerdict(sides));
  const told = row ?? pair.total;
  const { finding, cause } = told.speedup;
  const subject = matched ? row.label : row ? `${row.label} against ${row.baseline_label}` : pair.subject;
  const lacking = !row &&
    pair.kernels.length > 0 &&
    !isLone(sides) && [
      note("This page has no room for a verdict on these two kernels. This command gives one:"),
      h("pre", null, command(sides, true)),
    ];
  return card(
    { ...head, about: (pair ?? chosen).runs_note },
    h(
      "div.tiles",
      null,
      pair && tile(pair.subject, pair.total),
      row && tile(matched ? "This kernel" : "These kernels", row),
    ),
    h("p.lead", null, h("b", null, `${subject}: ${finding}`), cause ? `; ${cause}.` : "."),
    matched?.match_note && note(`${matched.match_note}.`),
    notices(row?.lines ?? [], "plain", "Source lines whose cost changed"),
    lacking,
    notices([...new Set([...(pair?.total.warnings ?? []), ...(row?.warnings ?? [])])]),
  );
}
