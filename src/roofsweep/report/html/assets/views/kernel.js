// One kernel: what bounds it, what to try, and the evidence.

import { BYTES, GAUGE } from "../core/columns.js";
import { segments } from "../core/controls.js";
import { isLevel, quantityLabel, rateText } from "../core/data.js";
import { badge, card, empty, figureTile, h, note, prose } from "../core/dom.js";
import { counted, duration, isNumber, MISSING, percent, prefixed } from "../core/format.js";
import { gridCard } from "../core/grid.js";
import { choose, chosenKernel, oneOf } from "../core/selection.js";
import { advised, contextBar, leftOut, nothingMeasured, whose } from "../parts/context.js";
import { hotSpotCards } from "../parts/hotspots.js";
import { kernelTable } from "../parts/kernel_table.js";
import { memoryCard } from "../parts/memory_chart.js";
import { Metrics } from "../parts/metrics.js";
import { rooflineCard } from "../parts/roofline_card.js";
import { speedOfLightCard } from "../parts/speed_of_light.js";

/** @type {["mix" | "mix_detail", string][]} */
const MIXES = [
  ["mix", "Class"],
  ["mix_detail", "Detail"],
];
const MIX_COLOURS = { compute: "series-0", memory: "series-1", atomic: "series-3", control: "series-2", other: "rest" };

/**
 * @template Row @param {keyof Row} field @param {string} title @param {Partial<Column<Row>>} [more]
 * @returns {Column<Row>}
 */
const gauge = (field, title, more) => ({ field, title, ...GAUGE, ...more });
/** @param {string} quantity */
const levelColour = (quantity) => `var(--${isLevel(quantity) ? quantity : "accent"})`;

/** @param {Variant} variant @param {Kernel} kernel */
function boundCard(variant, kernel) {
  const { bound, source_location, operator } = kernel.details;
  const tiles = [
    figureTile("Bound", bound.name ?? MISSING),
    figureTile(
      "Mean launch",
      duration(kernel.mean_ns),
      isNumber(kernel.launches) ? `${counted(kernel.launches, "launch")} per run` : "",
    ),
    figureTile("Sum per run", duration(kernel.whole_ns), `${percent(kernel.time_pct)} of the variant`),
  ];
  const why = kernel.details.uncounted ?? advised(variant, "speed_of_light", "roofs");
  const where = [source_location, operator].filter(Boolean).join(" · ");
  return card(
    { title: "Kernel", about: kernel.label, span: 6 },
    h("div.tiles", null, tiles),
    h("p.lead", null, bound.name ? bound.sentence : prose(`${bound.sentence ?? "No bound is known."} ${why}`)),
    h("pre.full-name", { tabindex: 0, "aria-label": "Full name" }, kernel.kernel),
    where ? note(where) : null,
  );
}

/** @param {Variant} variant @param {Kernel} kernel */
function adviceCard(variant, { label, details }) {
  /** @param {Scalar} key @param {Data.AdviceText | Data.Finding} advice @param {string} source @param {...Child} body */
  const item = (key, { title, gain_pct }, source, ...body) => {
    const gain = gain_pct > 0 && badge(`up to ${percent(gain_pct)}`, "gain");
    return h(
      "details.advice",
      { key: `advice:${label}:${key}` },
      h("summary", null, h("span.clip", { title }, title), source && badge(source, "plain"), gain),
      body,
    );
  };
  const ours = details.advice.map((one) =>
    item(
      one.rule,
      one,
      null,
      h(
        "ul",
        null,
        one.evidence.map((line) => h("li", null, line)),
      ),
      h("p", null, prose(one.change)),
      one.sketch ? h("pre", null, one.sketch) : null,
    ),
  );
  const vendors = details.findings.map((one, at) =>
    item(at, one, variant.profiler, h("p.verbatim", null, one.message)),
  );
  const head = {
    title: "Advice",
    about: ours.length + vendors.length ? "with a rough estimate of the time it could save" : null,
    span: 6,
  };
  const why = details.uncounted ?? advised(variant, "execution");
  return card(
    head,
    ours.length + vendors.length
      ? h("div.scroll.advices", { key: "advices" }, ours, vendors)
      : empty(`No rule found its evidence. ${why}`),
  );
}

/**
 * `topic` names the hint that stands in for an empty table.
 * @template Row @param {Side} subject @param {Head} head @param {Topic} topic
 * @param {Column<NoInfer<Row>>[]} columns @param {Row[]} rows @param {...Child} below
 */
function panel({ variant, kernel }, head, topic, columns, rows, ...below) {
  if (!rows.length) return card({ ...head, tools: null }, empty(kernel.details.uncounted ?? variant.hints[topic]));
  return gridCard({ ...head, whose: whose(variant, kernel) }, { id: head.title, columns, rows, height: 400 }, below);
}

/** @param {Side} subject @param {string} title @param {Data.Utilisation[]} rows */
function utilisationCard(subject, title, rows) {
  /** @type {Column<Data.Utilisation>["format"]} */
  const format = (value, row) => rateText(row.quantity, value);
  /** @type {Column<Data.Utilisation>[]} */
  const columns = [
    { field: "quantity", title: "Of", format: quantityLabel, tone: (row) => (row.dominant ? "strong" : null) },
    { field: "per_s", title: "Achieved", unit: "/s", numeric: true, format },
    { field: "peak_per_s", title: "Roof", unit: "/s", numeric: true, format },
    {
      title: "Basis",
      value: (row) => `${row.basis} / ${row.peak_basis ?? "no roof"}`,
      kind: "dim",
      description: "Of the count / of the roof",
    },
    gauge("pct_of_peak", "Of roof", { colour: (row) => levelColour(row.quantity) }),
  ];
  return panel(subject, { title, span: 6 }, "roofline", columns, rows);
}

/** @param {Side} subject @param {Data.Details} details */
function impactsCard(subject, { levels }) {
  /** @param {Data.LevelTraffic} row */
  const colour = (row) => levelColour(row.level);
  /** @type {Column<Data.LevelTraffic>[]} */
  const columns = [
    { field: "level", title: "Level", format: quantityLabel },
    { field: "bytes", title: "A launch", ...BYTES },
    gauge("impact_pct", "Impact", { colour }),
    gauge("share_pct", "Share", { colour }),
  ];
  const meaning =
    "Impact: a level's part of the time that all levels would take at their roofs. Share: its bytes relative to the busiest level.";
  return panel(subject, { title: "Impacts and shares", span: 6 }, "roofline", columns, levels, note(meaning));
}

/** @param {Side} subject @param {Data.Details} details */
function mixCard(subject, details) {
  const field = oneOf(
    "mix",
    MIXES.map(([own]) => own),
  );
  /** @type {Column<Data.MixLine>[]} */
  const columns = [
    {
      field: "name",
      title: "Instructions",
      kind: "name",
      tip: (row) => `${row.name} (${row.category})`,
      tone: (row) => (row.dominant ? "strong" : null),
    },
    { field: "per_launch", title: "A launch", numeric: true, format: (count) => prefixed(count) },
    gauge("pct", "Share", { colour: (row) => `var(--${MIX_COLOURS[row.category]})` }),
  ];
  const tools = segments("Instruction mix by", MIXES, field, (mix) => choose({ mix }));
  return panel(subject, { title: "Instruction mix", tools, span: 6 }, "instructions", columns, details[field]);
}

/** @param {Side} subject @param {Data.Details} details */
function executionCards(subject, details) {
  /** @type {Column<Data.Fact & {shown: string}>[]} */
  const facts = [
    { field: "name", title: "Figure", kind: "name" },
    { field: "value", title: "Value", numeric: true, format: (_, row) => row.shown },
    { field: "unit", title: "Unit", only: "csv" },
    { field: "basis", title: "Basis", only: "csv" },
  ];
  /** @type {(title: string, heading: string) => Column<Data.Share>[]} */
  const shares = (title, heading) => [
    { field: "name", title, kind: "name", tip: (row) => [row.name, row.description].filter(Boolean).join("\n\n") },
    gauge("pct", heading),
  ];
  return [
    panel(
      subject,
      { title: "Occupancy and launch", span: 4 },
      "execution",
      facts,
      details.execution.map(({ fact, shown }) => ({ ...fact, shown })),
    ),
    panel(subject, { title: "Unit activity", span: 4 }, "execution", shares("Unit", "Busy"), details.units),
    panel(subject, { title: "Stalls", span: 4 }, "execution", shares("Reason", "Share"), details.stalls),
  ];
}

/**
 * Where most panels have nothing, one card says so for all of them, each reason once.
 * @param {HTMLElement[]} panels
 */
function withEmptyGathered(panels) {
  /** @param {HTMLElement} panel */
  const reasonOf = (panel) => panel.querySelector(":scope > .empty > p");
  const blank = panels.filter(reasonOf);
  if (2 * blank.length <= panels.length) return panels;
  const lines = [...new Map(blank.map((panel) => [reasonOf(panel).textContent, reasonOf(panel)]))].map(
    ([text, reason]) => {
      const titles = blank
        .filter((panel) => reasonOf(panel).textContent === text)
        .map((panel) => panel.getAttribute("aria-label"));
      return h("div", null, h("p", null, titles.join(", ")), note(...reason.cloneNode(true).childNodes));
    },
  );
  return [panels.filter((panel) => !reasonOf(panel)), card({ title: "Not measured", span: 8 }, lines)];
}

export async function kernelView() {
  const subject = await chosenKernel();
  const { variant, kernel } = subject;
  if (!kernel) return [contextBar(variant), nothingMeasured(variant)];
  const top = [contextBar(variant, kernel), kernelTable(variant, kernel, await Metrics.of(variant))];
  const { details } = kernel;
  if (!details)
    return [top, card({ title: "Kernel", about: kernel.label }, leftOut(variant, "details", "speed_of_light"))];
  const subjects = [{ variant, kernels: [kernel] }];
  /** @param {boolean} areLevels */
  const used = (areLevels) => details.utilisation.filter((row) => isLevel(row.quantity) === areLevels);
  const panels = [
    memoryCard(variant, kernel),
    speedOfLightCard(
      { title: "Speed of light", span: 6, whose: whose(variant, kernel) },
      variant,
      details.speed_of_light,
      470,
      details.uncounted,
    ),
    rooflineCard({ title: "Roofline", span: 6 }, { id: "kernel-roofline", subjects, selected: kernel, height: 400 })
      .element,
    utilisationCard(subject, "Operation utilisation", used(false)),
    utilisationCard(subject, "Bandwidth utilisation", used(true)),
    impactsCard(subject, details),
    mixCard(subject, details),
    ...executionCards(subject, details),
  ];
  const hot = hotSpotCards(variant, kernel);
  const ordered = details.hotspots.rows.length ? [...hot, ...panels] : [...panels, ...hot];
  return [top, boundCard(variant, kernel), adviceCard(variant, kernel), withEmptyGathered(ordered)];
}
