// Plotly charts. A chart's element outlives a redraw of the view.

import { button } from "./controls.js";
import { card, h } from "./dom.js";
import { saveUrl } from "./download.js";
import { isNumber } from "./format.js";

const CONFIG = { displayModeBar: false, showTips: false, doubleClick: false, typesetMath: false };
export const SERIES = 10;
const plots = new Map();
const specs = new WeakMap();
/** @type {Promise<unknown>} */
let library;

/** @param {string} name */
export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const fontFamily = () => getComputedStyle(document.body).fontFamily;
/** @param {number} at */
export const seriesColour = (at) => colour(at < SERIES ? `series-${at}` : "rest");

/**
 * Plotly reads tags in every label, so all text from the study passes through here.
 * @param {Scalar} text
 */
export const literal = (text) => String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/** @param {string} title @param {...(string | false)} lines */
export const hoverText = (title, ...lines) =>
  [`<b>${literal(title)}</b>`, ...lines.flatMap((line) => (line ? [literal(line)] : []))].join("<br>");

/** @param {string} title @param {Properties} more */
export function axis(title, more) {
  return {
    title: { text: literal(title), standoff: 8, font: { size: 11, color: colour("muted") } },
    tickfont: { size: 11, color: colour("muted") },
    gridcolor: colour("line"),
    zeroline: false,
    automargin: true,
    fixedrange: true,
    ...more,
  };
}

/**
 * `bounds` are each a value, its low and its high. Plotly would draw a null as an interval of no width.
 * @param {number[][]} bounds @param {number} size
 */
export function errorBars(bounds, size) {
  /** @param {number} at */
  const side = (at) => bounds.map((own) => (isNumber(own[at]) ? Math.abs(own[at] - own[0]) / size : NaN));
  return { symmetric: false, arrayminus: side(1), array: side(2), thickness: 1, width: 3 };
}

/**
 * The margin that holds these names on an axis.
 * @param {string[]} names
 */
export function roomFor(names) {
  const pen = new OffscreenCanvas(1, 1).getContext("2d");
  pen.font = `11px ${fontFamily()}`;
  return Math.ceil(Math.max(...names.map((name) => pen.measureText(name).width))) + 36;
}

/** @param {Properties} layout */
function themed(layout) {
  const font = { family: fontFamily(), size: 11, color: colour("ink") };
  return {
    font,
    paper_bgcolor: colour("card"),
    plot_bgcolor: colour("card"),
    hovermode: "closest",
    hoverlabel: { bgcolor: colour("card"), bordercolor: colour("edge"), font: { ...font, size: 12 }, align: "left" },
    showlegend: false,
    dragmode: false,
    ...layout,
    // Where the axes need a wider margin than they are given, Plotly draws the chart a second time.
    margin: { r: 16, t: 8, ...(layout.xaxis ? { l: 52, b: 44 } : { l: 12, b: 12 }), ...layout.margin },
  };
}

/** @param {string} id */
export const plotOf = (id) => plots.get(id);

/** @param {string} id @param {string} title @param {string} format */
async function saveImage(id, title, format) {
  await library;
  const { data, layout, clientWidth, clientHeight } = plots.get(id);
  const heading = {
    text: literal(title),
    x: 0.01,
    xanchor: "left",
    y: 1,
    yanchor: "top",
    pad: { t: 12 },
    font: { size: 14 },
  };
  const titled = { ...layout, title: heading, margin: { ...layout.margin, t: layout.margin.t + 32 } };
  const size = { width: clientWidth, height: clientHeight + 32, scale: format === "png" ? 2 : 1 };
  saveUrl(title, format, await Plotly.toImage({ data, layout: titled, config: CONFIG }, { format, ...size }));
}

/**
 * A card with one chart.
 * @param {Head} head @param {ChartSpec} spec @param {...Child} below
 */
export function chartCard(head, spec, ...below) {
  const style = { height: `${spec.height}px`, "min-width": `${spec.leastWidth ?? 0}px` };
  const holder = h("div.chart", { "data-chart": spec.id, role: "img", "aria-label": `Chart: ${head.title}`, style });
  specs.set(holder, spec);
  const saves = ["png", "svg"].map((format) => {
    const name = `Download ${head.title} as ${format.toUpperCase()}`;
    return button(format.toUpperCase(), () => saveImage(spec.id, head.file ?? head.title, format), {
      name,
      kind: "quiet",
    });
  });
  return card({ ...head, tools: [head.tools, saves] }, head.above, h("div.chart-frame", null, holder), below);
}

/** @param {Element} holder */
async function draw(holder) {
  const { id, data, layout, height, on = {} } = specs.get(holder);
  if (!plots.has(id)) plots.set(id, h("div"));
  const plot = plots.get(id);
  holder.append(plot);
  await Plotly.react(plot, data, themed({ ...layout, width: holder.clientWidth, height }), CONFIG);
  for (const [event, handler] of Object.entries(on)) {
    plot.removeAllListeners?.(`plotly_${event}`);
    plot.on?.(`plotly_${event}`, handler);
  }
}

/** Plotly takes far longer to start than the rest of the page, so it waits for the first chart. */
function loadPlotly() {
  library ??= new Promise((onload, onerror) => {
    const source = new Blob([document.getElementById("plotly").textContent], { type: "text/javascript;charset=utf-8" });
    document.head.append(h("script", { src: URL.createObjectURL(source), onload, onerror }));
  });
  return library;
}

/** @param {Element} root */
export async function drawCharts(root) {
  if (root.querySelector(".chart")) await loadPlotly();
  const drawing = [...root.querySelectorAll(".chart")].map(draw);
  for (const [id, plot] of plots) {
    if (!plot.isConnected) {
      Plotly.purge(plot);
      plots.delete(id);
    }
  }
  await Promise.all(drawing);
}
