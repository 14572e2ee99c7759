// The traces and the layout of one roofline: one device, one op.

import { axis, colour, hoverText, literal } from "../core/chart.js";
import { isLevel, quantityLabel, rateText, study, workUnit } from "../core/data.js";
import { clipped, duration, number, percent, shortened } from "../core/format.js";
import { placeLabels } from "./roofline_labels.js";

const [SMALLEST, LARGEST] = [7, 20];
const FAR = 1e9;
const TOUCHING = 0.05;
const DASHES = ["solid", "dash", "dot", "dashdot", "longdash", "longdashdot"];
/** @type {Record<string, Properties>} */
const CORNERS = {
  "upper left": { x: 0.01, y: 0.99, xanchor: "left", yanchor: "top" },
  "upper right": { x: 0.99, y: 0.99, xanchor: "right", yanchor: "top" },
  "lower left": { x: 0.01, y: 0.01, xanchor: "left", yanchor: "bottom" },
  "lower right": { x: 0.99, y: 0.01, xanchor: "right", yanchor: "bottom" },
};

export const LEGENDS = ["outside", ...Object.keys(CORNERS), "none"];

/** @param {number[]} values */
const extent = (values) =>
  values.reduce(([low, high], one) => [Math.min(low, one), Math.max(high, one)], [Infinity, -Infinity]);

/** @param {RoofLine} roof */
export const roofText = (roof) =>
  `${quantityLabel(roof.quantity)} ${rateText(roof.quantity, roof.per_s)}, ${roof.basis}${roof.whose ? ` (${shortened(roof.whose, 20)})` : ""}`;

/**
 * A roof that the reader hid stays in the legend, to be clicked back.
 * @param {Scene} scene @param {string} quantity
 */
export const isListed = (scene, quantity) =>
  scene.isShown(`roof:${quantity}`) || scene.hidden.includes(`roof:${quantity}`);

/** @param {Kernel} kernel @param {string} op @returns {Point[]} */
export function pointsOf(kernel, op) {
  const { charts, rates } = kernel.roofline;
  return (charts[op]?.points ?? []).map(([level, intensity, pct]) => ({
    kernel,
    level,
    intensity,
    pct,
    perSecond: rates[op].per_s,
  }));
}

/** @param {Point} point @param {Variant} variant @param {Scene} scene */
function pointHover({ kernel, level, intensity, pct }, variant, scene) {
  /** @param {string} quantity */
  const line = (quantity) => {
    const { per_s, basis, roof } = kernel.roofline.rates[quantity];
    return `${rateText(quantity, per_s)} (${basis})${roof ? ` of ${rateText(quantity, roof.per_s)} (${roof.basis})` : ""}`;
  };
  return hoverText(
    kernel.label,
    scene.series.length > 1 && `Variant: ${shortened(variant.name, 60)}`,
    `Launches: ${number(kernel.launches)}`,
    `Sum per run: ${duration(kernel.whole_ns)}`,
    `Intensity: ${number(intensity)} ${workUnit(scene.op)}/B at ${quantityLabel(level)}`,
    `Performance: ${line(scene.op)}`,
    `Bandwidth: ${line(level)}`,
    `Of the roof here: ${percent(pct)}`,
  );
}

/** @param {Scene} scene */
function pointTraces(scene) {
  const [, longest] = extent(scene.series.flatMap(({ kernels }) => kernels.map((kernel) => kernel.whole_ns)));
  /** @param {Point} point */
  const size = ({ kernel }) => SMALLEST + (LARGEST - SMALLEST) * Math.sqrt(kernel.whole_ns / (longest || 1));
  return scene.series.flatMap(({ variant, kernels, shape }) => {
    const selectedLast = kernels.toSorted(
      (one, other) => Number(one === scene.selected) - Number(other === scene.selected),
    );
    const all = selectedLast.flatMap((kernel) => pointsOf(kernel, scene.op));
    return study.levels
      .filter((level) => scene.isShown(level))
      .map((level) => ({ level, points: all.filter((point) => point.level === level) }))
      .filter(({ points }) => points.length)
      .map(({ level, points }) => {
        /** @param {Scalar} chosen @param {Scalar} usual */
        const ring = (chosen, usual) => points.map(({ kernel }) => (kernel === scene.selected ? chosen : usual));
        const line = { width: ring(2, 1), color: ring(colour("ink"), colour("card")) };
        return {
          uid: `-variant${variant.id}-${level}`,
          mode: "markers",
          x: points.map((point) => point.intensity),
          y: points.map((point) => point.perSecond),
          marker: { symbol: shape, color: colour(level), size: points.map(size), opacity: 0.9, line },
          customdata: points.map(({ kernel }) => [variant.name, kernel.label]),
          hovertext: points.map((point) => pointHover(point, variant, scene)),
          hoverinfo: "text",
          showlegend: false,
        };
      });
  });
}

/**
 * A level's roof rises to the highest op's, and an op's starts at the fastest level's.
 * @param {Scene} scene @param {RoofLine[]} shown
 */
function roofTraces(scene, shown) {
  const [, top] = extent(shown.filter((roof) => !isLevel(roof.quantity)).map((roof) => roof.per_s));
  const [, fastest] = extent(shown.filter((roof) => isLevel(roof.quantity)).map((roof) => roof.per_s));
  const listed = scene.roofs.filter((roof) => isListed(scene, roof.quantity));
  const ceilings = listed.filter((roof) => !isLevel(roof.quantity));
  return listed.map((roof) => {
    const isSloped = isLevel(roof.quantity);
    const x = isSloped
      ? [1 / FAR, top > 0 ? top / roof.per_s : FAR]
      : [fastest > 0 ? roof.per_s / fastest : 1 / FAR, FAR];
    const alike = isSloped ? listed.filter((other) => other.quantity === roof.quantity) : ceilings;
    const covers = listed
      .slice(0, listed.indexOf(roof))
      .some((other) => isLevel(other.quantity) === isSloped && Math.abs(Math.log(other.per_s / roof.per_s)) < TOUCHING);
    const dash = DASHES[(alike.indexOf(roof) || Number(covers)) % DASHES.length];
    return {
      mode: "lines",
      visible: shown.includes(roof) || "legendonly",
      x,
      y: x.map((intensity) => (isSloped ? intensity * roof.per_s : roof.per_s)),
      line: { color: colour(isSloped ? roof.quantity : "muted"), width: 1.5, dash, simplify: false },
      name: literal(roofText(roof)),
      legendgroup: scene.isWide ? "roofs" : "",
      legendgrouptitle: scene.isWide ? { text: "Roofs" } : {},
      customdata: [`roof:${roof.quantity}`],
      hoverinfo: "skip",
    };
  });
}

/** @param {Scene} scene @param {string[]} levels @param {RoofLine[]} shown */
function keyTraces(scene, levels, shown) {
  /** @param {string} group @param {string} name @param {Properties} marker @param {Properties} [more] @returns {Properties} */
  const key = (group, name, marker, more) => {
    const grouped = scene.isWide ? { legendgroup: group, legendgrouptitle: { text: group } } : {};
    return {
      mode: "markers",
      x: [null],
      y: [null],
      name: literal(name),
      marker: { size: 10, ...marker },
      ...grouped,
      ...more,
    };
  };
  // Where room is short, a level's roof stands for its points too.
  /** @param {string} level */
  const needsKey = (level) => scene.isWide || !scene.isShown(level) || !shown.some((roof) => roof.quantity === level);
  return [
    ...levels.filter(needsKey).map((level) => {
      const more = { customdata: [level], visible: scene.isShown(level) || "legendonly" };
      return key("Points", quantityLabel(level), { color: colour(level) }, more);
    }),
    ...(scene.series.length > 1 ? scene.series : []).map(({ variant, shape }) =>
      key("Variants", shortened(variant.name, 34), { symbol: shape, color: colour("muted") }),
    ),
  ];
}

/** @param {Scene} scene */
function arrowEnds(scene) {
  return scene.arrows.flatMap(({ ends, levels, label }) => {
    const level = levels.find(scene.isShown);
    const points = ends.map((kernel) => pointsOf(kernel, scene.op).find((point) => point.level === level));
    return level ? [{ label, ends: points }] : [];
  });
}

/** @param {{ends: Point[]}} arrow */
function arrowTrace({ ends }) {
  return {
    mode: "lines+markers",
    x: ends.map((point) => point.intensity),
    y: ends.map((point) => point.perSecond),
    line: { color: colour("ink"), width: 1 },
    marker: {
      symbol: "arrow",
      angleref: "previous",
      standoff: 8,
      size: [0, 9],
      color: colour("ink"),
      opacity: 1,
      line: { width: 0 },
    },
    hoverinfo: "skip",
    showlegend: false,
  };
}

/**
 * The view holds every point, and the corners where the roofs meet.
 * @param {Point[]} points @param {RoofLine[]} shown
 */
function ranges(points, shown) {
  const [levels, ceilings] = [true, false].map((kind) => shown.filter((roof) => isLevel(roof.quantity) === kind));
  const ridges = ceilings.flatMap((ceiling) => levels.map((level) => ceiling.per_s / level.per_s));
  const xs = [...points.map((point) => point.intensity), ...ridges];
  const ys = [...points.map((point) => point.perSecond), ...ceilings.map((roof) => roof.per_s)];
  const [left, right] = extent(xs.map(Math.log10));
  const above = ceilings.length ? [] : levels.map((level) => level.per_s * 10 ** left);
  const [bottom, top] = extent([...ys, ...above].map(Math.log10));
  return { x: [left - 0.8, right + 0.7], y: [Math.min(bottom - 0.5, top - 1.7), top + 0.35] };
}

/** @param {Scene} scene */
function legendLayout({ legend, isWide }) {
  const look = {
    font: { size: 11 },
    groupclick: "toggleitem",
    itemdoubleclick: false,
    grouptitlefont: { color: colour("muted") },
  };
  if (legend in CORNERS)
    return { ...look, ...CORNERS[legend], bgcolor: colour("veil"), bordercolor: colour("line"), borderwidth: 1 };
  return isWide
    ? { ...look, x: 1.01, y: 1 }
    : { ...look, orientation: "h", x: 0, y: 0, yref: "container", yanchor: "bottom" };
}

/** @param {Scene} scene @param {string[]} levels */
export function rooflineFigure(scene, levels) {
  const points = scene.series.flatMap(({ kernels }) => kernels.flatMap((kernel) => pointsOf(kernel, scene.op)));
  const visible = points.filter(({ level }) => scene.isShown(level));
  const shown = scene.roofs.filter((roof) => scene.isShown(`roof:${roof.quantity}`));
  const arrows = arrowEnds(scene);
  const home = ranges(visible.length ? visible : points, shown);
  const named = visible
    .filter(({ kernel }) => kernel === scene.selected)
    .sort((one, other) => other.intensity - one.intensity);
  const wanted = [
    ...named.slice(0, 1).map((point) => ({ label: clipped(point.kernel.label, 32), ends: [point] })),
    ...arrows,
  ];
  const unit = workUnit(scene.op);
  const logarithmic = {
    type: "log",
    fixedrange: false,
    nticks: 5,
    showline: true,
    linecolor: colour("line"),
  };
  const layout = {
    xaxis: axis(`Arithmetic intensity (${unit}/B)`, { ...logarithmic, tickformat: "~g", range: [...home.x] }),
    yaxis: axis(`${quantityLabel(scene.op)} performance (${unit}/s)`, {
      ...logarithmic,
      tickformat: "~s",
      range: [...home.y],
    }),
    annotations: placeLabels(wanted, visible, home, {
      x: scene.isWide ? 950 : 580,
      y: scene.height - (scene.isWide ? 60 : 120),
    }),
    showlegend: scene.legend !== "none",
    legend: legendLayout(scene),
    dragmode: "zoom",
  };
  const data = [
    ...keyTraces(scene, levels, shown),
    ...roofTraces(scene, shown),
    ...pointTraces(scene),
    ...arrows.map(arrowTrace),
  ];
  return { data, layout, home };
}
