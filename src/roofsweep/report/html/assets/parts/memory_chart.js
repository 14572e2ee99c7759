// The device's own memory hierarchy, with a kernel's traffic on its links. x is in columns, and y in the layout's points.

import { chartCard, colour, literal } from "../core/chart.js";
import { card, empty, note, prose } from "../core/dom.js";
import { advised } from "./context.js";

const PIXELS_A_POINT = 1.25;
const BLOCK_WIDTH = 0.42;
const LEAST_COLUMN_WIDTH = 230;

/** @param {string} content @param {number} x @param {number} y @param {Properties} [more] */
const text = (content, x, y, more = {}) => ({ text: content, x, y, showarrow: false, ...more });

/** @param {Data.PlacedBlock} block */
function blockParts({ name, level, column, top, bottom, facts, busy_pct }) {
  const tone = colour(level ?? "rest");
  const rectangle = { type: "rect", x0: column, y1: bottom };
  const title = literal(name).replace(/^(.{8,}?) (?=.{6})/, "$1<br>");
  const busy = (Math.min(busy_pct ?? 0, 100) / 100) * BLOCK_WIDTH;
  const lines = [`<b>${title}</b>`, ...facts.map((fact) => literal(fact.text))];
  return {
    shapes: [
      { ...rectangle, x1: column + BLOCK_WIDTH, y0: top, fillcolor: `${tone}22`, line: { color: tone, width: 1 } },
      { ...rectangle, x1: column + busy, y0: bottom - 3, fillcolor: tone, line: { width: 0 } },
    ],
    annotation: text(lines.join("<br>"), column + BLOCK_WIDTH / 2, (top + bottom) / 2),
  };
}

/** @param {Data.PlacedLink} link */
function linkParts({ access, near, far, y, above, below, used, weight }) {
  const [start, width] = [near + BLOCK_WIDTH, 1 + 2 * Math.sqrt(weight)];
  const arrow = { showarrow: true, axref: "x", ayref: "y", ax: start, ay: y, standoff: 3, startstandoff: 3 };
  const heads = { arrowhead: 2, startarrowhead: 2, arrowsize: 1.3 / width ** 0.5, startarrowsize: 1.3 / width ** 0.5 };
  const arrowside = { read: "start", write: "end" }[access] ?? "end+start";
  return [
    text("", far, y, { ...arrow, ...heads, arrowside, arrowwidth: width, arrowcolor: colour(used ? "muted" : "edge") }),
    ...[above, below].map((label, at) =>
      text(literal(label.text), (start + far) / 2, at ? y + 7 : y - 7, {
        font: { color: colour(label.faint ? "muted" : "ink") },
      }),
    ),
  ];
}

/** @param {Variant} variant @param {Kernel} kernel */
export function memoryCard(variant, kernel) {
  const head = { title: "Memory chart", file: `Memory chart: ${kernel.label}` };
  const { memory, memory_caveats } = kernel.details;
  if (!memory) return card(head, empty(kernel.details.uncounted ?? variant.hints.memory));
  const blocks = memory.blocks.map(blockParts);
  const layout = {
    xaxis: { visible: false, fixedrange: true, range: [-0.01, memory.columns - 1 + BLOCK_WIDTH + 0.01] },
    yaxis: { visible: false, fixedrange: true, range: [memory.height + 2, -2] },
    margin: { l: 4, r: 4, t: 4, b: 4 },
    shapes: blocks.flatMap((one) => one.shapes),
    annotations: [...blocks.map((one) => one.annotation), ...memory.links.flatMap(linkParts)],
  };
  const size = {
    height: Math.round(PIXELS_A_POINT * memory.height) + 12,
    leastWidth: LEAST_COLUMN_WIDTH * memory.columns,
  };
  return chartCard(
    head,
    { id: "memory", ...size, data: [], layout },
    note("Requests and bytes are for one launch. N/A was not measured. ", prose(advised(variant, "memory"))),
    memory_caveats.map((caveat) => note(caveat)),
  );
}
