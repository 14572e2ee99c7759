// Several variants on one roofline. Each device gets its own.

import { GAUGE } from "../core/columns.js";
import { button, picker } from "../core/controls.js";
import { loadVariant, quantityLabel, rateText, study, variants } from "../core/data.js";
import { h, note } from "../core/dom.js";
import { fileName } from "../core/download.js";
import { number } from "../core/format.js";
import { gridCard } from "../core/grid.js";
import { scoreText } from "../core/score.js";
import { allChosen, choose, chosen, chosenKernel, toVariant } from "../core/selection.js";
import { contextBar } from "../parts/context.js";
import { highlight, rooflineCard } from "../parts/roofline_card.js";
import { pointsOf } from "../parts/roofline_figure.js";

const SHAPES = [
  ["circle", "●"],
  ["square", "■"],
  ["diamond", "◆"],
  ["triangle-up", "▲"],
  ["triangle-down", "▼"],
  ["cross", "✚"],
  ["x", "✖"],
  ["star", "★"],
  ["triangle-left", "◀"],
  ["triangle-right", "▶"],
  ["pentagon", "⬟"],
  ["hexagon", "⬢"],
];
const ALL_SHOWN_UP_TO = 6;

/**
 * By default, the others that do its job on its device if they are few, or else its baseline or the best against it.
 * @param {Variant} variant
 */
function overlaid(variant) {
  if (chosen("overlay") !== null) return allChosen("overlay", (name) => variants.has(name));
  /** @param {Data.VariantEntry} other */
  const isPeer = (other) =>
    other.device === variant.device && other.place.problem === variant.place.problem && other.held.details > 0;
  const peers = study.variants.filter(isPeer);
  if (peers.length <= ALL_SHOWN_UP_TO) return peers.map(({ name }) => name);
  const targets = peers.filter((other) => other.baseline === variant.name && other.place.rank !== null);
  const partner =
    peers.find(({ name }) => name === variant.baseline) ??
    targets.sort((one, other) => one.place.rank - other.place.rank)[0];
  return partner ? [partner.name] : [];
}

/** @param {string[]} names @param {string} selected */
function overlayBar(names, selected) {
  /** @param {string[]} wanted */
  const setOverlay = (wanted) => ({ overlay: wanted.length ? wanted : "" });
  /** @param {string} name */
  const remove = (name) => {
    const rest = names.filter((other) => other !== name);
    choose({ ...setOverlay(rest), ...(name === selected ? toVariant(rest[0]) : {}) });
  };
  const chips = names.map((name, at) => {
    const [on, off] = [() => highlight(name), () => highlight()];
    return h(
      "span.chip",
      { onmouseenter: on, onmouseleave: off, onfocusin: on, onfocusout: off, title: name },
      h("span.shape", null, SHAPES[at][1]),
      h("span.clip", null, name),
      names.length > 1 && button("×", () => remove(name), { name: `Remove ${name}`, kind: "icon" }),
    );
  });
  const others = study.variants.filter(({ name }) => !names.includes(name));
  const items = others.map(({ name, device, place }) => ({
    text: name,
    detail: [`${study.measure}: ${scoreText(place.score)}`, device].filter(Boolean).join(" · "),
  }));
  const adder =
    names.length < SHAPES.length
      ? picker("Add a variant", items, ({ text }) => choose(setOverlay([...names, text])))
      : note(`${SHAPES.length} variants fit.`);
  return h("div.context", { role: "group", "aria-label": "Variants shown" }, chips, others.length > 0 && adder);
}

/** @param {{subjects: Series[], op?: string}[]} drawn @param {Kernel} selected @param {PickKernel} onpick */
function pointsTable(drawn, selected, onpick) {
  const rows = drawn.flatMap(({ subjects, op }) =>
    subjects.flatMap(({ variant, kernels }) =>
      kernels
        .filter((kernel) => kernel.roofline)
        .flatMap((kernel) => pointsOf(kernel, op).map((point) => ({ ...point, variant, op }))),
    ),
  );
  /** @param {PointRow} row @param {"op" | "level"} side */
  const rate = (row, side) => row.kernel.roofline.rates[row[side]];
  /** @type {(side: "op" | "level") => Column<PointRow>["format"]} */
  const perSecond = (side) => (value, row) => rateText(row[side], value);
  /** @type {(side: "op" | "level") => (row: PointRow) => string} */
  const basis = (side) => (row) => `${rate(row, side).basis} / ${rate(row, side).roof?.basis ?? "no roof"}`;
  /** @type {typeof basis} */
  const notes = (side) => (row) => [rate(row, side).note, rate(row, side).roof?.note].filter(Boolean).join("\n");
  /** @type {Column<PointRow>[]} */
  const columns = [
    { title: "Variant", value: (row) => row.variant.name, kind: "name" },
    { title: "Kernel", value: (row) => row.kernel.label, kind: "name", tip: (row) => row.kernel.kernel },
    { field: "op", title: "Op", format: quantityLabel },
    { field: "level", title: "Level", format: quantityLabel },
    { field: "intensity", title: "Intensity", numeric: true, format: (value) => number(value) },
    { field: "perSecond", title: "Performance", unit: "op/s", numeric: true, format: perSecond("op") },
    { title: "Op basis", value: basis("op"), kind: "dim", tip: notes("op"), description: "Of the count / of the roof" },
    {
      title: "Bandwidth",
      value: (row) => rate(row, "level").per_s,
      unit: "B/s",
      numeric: true,
      format: perSecond("level"),
    },
    {
      title: "Level basis",
      value: basis("level"),
      kind: "dim",
      tip: notes("level"),
      description: "Of the count / of the roof",
    },
    { field: "pct", title: "Of roof", ...GAUGE },
  ];
  /** @param {PointRow} row */
  const rowKey = (row) => JSON.stringify([row.variant.name, row.kernel.label, row.level]);
  const first = rows.find((row) => row.kernel === selected);
  /** @param {PointRow} row */
  const onselect = (row) => onpick(row.variant.name, row.kernel.label);
  return (
    rows.length > 0 &&
    gridCard(
      { title: "Points", file: fileName([...new Set(rows.map((row) => row.variant.name))], "points") },
      { id: "points", columns, rows, rowKey, selected: first && rowKey(first), onselect, height: 380 },
    )
  );
}

export async function rooflineView() {
  const { variant, kernel } = await chosenKernel();
  const wanted = [...new Set([variant.name, ...overlaid(variant)])].slice(0, SHAPES.length);
  const names = [...variants.keys()].filter((name) => wanted.includes(name));
  const loaded = await Promise.all(names.map((name) => (name === variant.name ? variant : loadVariant(name))));
  const devices = new Map();
  for (const [at, one] of loaded.entries()) {
    // A device with no name is known only by its roofs.
    const device = one.device ?? JSON.stringify(one.roofs?.every.map(({ roof }) => roof.per_s));
    devices.set(device, [...(devices.get(device) ?? []), { variant: one, kernels: one.kernels, shape: SHAPES[at][0] }]);
  }
  /** @type {PickKernel} */
  const onpick = (name, label) => choose({ ...toVariant(name), kernel: label, overlay: names });
  const drawn = [...devices.values()].map((subjects, at) => {
    const head = {
      title: devices.size > 1 ? `Roofline on ${subjects[0].variant.device ?? `device ${at + 1}`}` : "Roofline",
    };
    return {
      subjects,
      ...rooflineCard(head, { id: `roofline-${at}`, subjects, selected: kernel, height: 540, onpick }),
    };
  });
  return [
    contextBar(variant, kernel, { others: loaded }),
    overlayBar(names, variant.name),
    drawn.map(({ element }) => element),
    pointsTable(drawn, kernel, onpick),
  ];
}
