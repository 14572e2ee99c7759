// The ranking as bars, and time or the study's metric against the parameters.

import { axis, chartCard, colour, errorBars, hoverText, literal, roomFor, seriesColour } from "../core/chart.js";
import { select } from "../core/controls.js";
import { BEST, part, study } from "../core/data.js";
import { card, empty, note } from "../core/dom.js";
import { duration, interval, isNumber, number, prefixed, ratio, shortened, timeUnit } from "../core/format.js";
import { choose, oneOf, toVariant } from "../core/selection.js";

const [MOST_TICKS, MOST_LABELLED_CELLS] = [12, 48];
const HEIGHT = 320;
export const sweep = await part("sweep");

/** @param {number} id */
const valueAt = (id) => sweep.points[id][0];
/** @param {number} value */
export const shownValue = (value) => (sweep.unit === "ns" ? duration(value) : prefixed(value));
/** @param {number} id */
const nameOf = (id) => study.variants[id].name;

/**
 * The title of the sweep's axis, and the size of its unit.
 * @param {number[]} values @returns {[string, number]}
 */
export function sweepScale(values) {
  if (sweep.unit !== "ns" || !values.length) return [sweep.label, 1];
  const [unit, size] = timeUnit(Math.max(...values));
  return [`${sweep.label} (${unit})`, size];
}

/** @type {Handlers} */
export const TO_SUMMARY = {
  click: ({ points: [{ customdata }] }) => customdata && choose({ view: "summary", ...toVariant(customdata) }),
};

/** @param {number} id */
function hover(id) {
  const [{ name, place, verdict }, [value, low, high]] = [study.variants[id], sweep.points[id]];
  if (place.rank === null) return hoverText(shortened(name, 80), place.time_ns === null ? verdict : "not ranked");
  const bounds = isNumber(low) && `95% interval: ${interval(low, high, shownValue)}`;
  return hoverText(shortened(name, 80), `${sweep.label}: ${shownValue(value)}`, bounds, `Rank: ${place.rank}`);
}

/** @param {Data.ContestEntry} contest @param {number} span */
function rankingChart(contest, span) {
  const { bars, left_out } = sweep.rankings[study.contests.indexOf(contest)];
  const rows = bars.map(([id]) => study.variants[id]);
  const bounds = rows.map(({ place }) => (place.rank ? [place.score, place.score_low, place.score_high] : [0]));
  if (rows.filter(({ place }) => place.rank).length < 2) return null;
  const longest = Math.max(...bounds.flat());
  const [timeName, size] = study.is_printed ? ["", 1] : timeUnit(longest);
  const title = timeName ? `${study.measure} (${timeName})` : study.measure;
  const hasNoWinner = contest.in_doubt || contest.is_disputed;
  const tones = rows.map(({ place, name }) => {
    if (hasNoWinner) return colour("rest");
    return colour(place.best || place.tied ? "good" : name === rows[0].baseline ? "rest" : "series-0");
  });
  const trace = {
    type: "bar",
    orientation: "h",
    y: rows.map((_, at) => at),
    x: bounds.map(([time]) => time / size),
    error_x: { ...errorBars(bounds, size), color: colour("ink") },
    marker: { color: tones, opacity: rows.map(({ place }) => (place.tied ? 0.55 : 0.9)) },
    width: span > 6 ? 0.7 : Math.min(0.7, rows.length / 8),
    customdata: rows.map(({ name }) => name),
    hovertext: bars.map(([id, , text]) => hoverText(shortened(nameOf(id), 80), `${study.measure}: ${text}`)),
    hoverinfo: "text",
  };
  const names = bars.map(([, name]) => shortened(name, 28));
  const beside = { xanchor: "left", showarrow: false, font: { size: 10 } };
  const layout = {
    xaxis: axis(title, { range: [0, ((span > 6 ? 1.25 : 1.6) * longest) / size] }),
    yaxis: axis("", {
      tickvals: trace.y,
      ticktext: names.map(literal),
      range: [rows.length - 0.5, -0.5],
      showgrid: false,
      ticklabelstandoff: 6,
    }),
    annotations: bars.map(([, , text], y) => ({ ...beside, text: literal(text), x: Math.max(...bounds[y]) / size, y })),
    margin: { l: roomFor(names) },
  };
  const about = left_out ? `${rows.length} of ${number(rows.length + left_out)}` : null;
  const height = span > 6 ? Math.min(70 + 36 * rows.length, HEIGHT) : HEIGHT;
  const which = `${study.is_printed ? "Best" : "Fastest"} variants${study.sampled ? " tried" : ""}`;
  return chartCard(
    { title: hasNoWinner && !study.is_printed ? "Times" : which, about, span },
    { id: "ranking", height, data: [trace], layout, on: TO_SUMMARY },
    ...sweep.naming.map((line) => note(line)),
  );
}

/**
 * Numbers lie at their values, and anything else at its position.
 * @param {Data.LineChart} chart
 */
function parameterAxis({ parameter, values, written, log_x }) {
  const isNumeric = values.every(isNumber);
  const places = values.map((value, at) => (isNumeric ? value : at));
  const ticks = { tickvals: places, ticktext: written.map((text) => literal(shortened(text, 16))) };
  const marks = isNumeric && values.length > MOST_TICKS ? { tickformat: "~g", nticks: 5 } : ticks;
  return {
    xaxis: axis(parameter, { type: log_x ? "log" : "linear", ...marks }),
    places: new Map(values.map((value, at) => [value, places[at]])),
  };
}

/** @param {Data.LineChart} chart @param {Head} head */
function lineChart(chart, head) {
  const { parameter, series, crowd, levels } = chart;
  const values = [...series.flatMap(([, ids]) => ids), ...crowd].map(valueAt).filter(isNumber);
  if (!values.length) return card(head, empty(`No variant with the parameter ${parameter} has a result here.`));
  const [title, size] = sweepScale(values);
  const { xaxis, places } = parameterAxis(chart);
  /** @param {number} id */
  const place = (id) => places.get(study.variants[id].params.find(([name]) => name === parameter)[1]);
  /** @param {number[]} ids @param {Properties} more */
  const trace = (ids, more) => ({
    x: ids.map((id) => more.x?.[0] ?? place(id)),
    y: ids.map((id) => (isNumber(valueAt(id)) ? valueAt(id) / size : null)),
    customdata: ids.map(nameOf),
    hovertext: ids.map(hover),
    hoverinfo: "text",
    ...more,
  });
  /** @param {string} name @param {number} at @param {string} dash */
  const line = (name, at, dash) => ({
    name: literal(shortened(name, 30)),
    line: { color: seriesColour(at), width: 1.5, dash },
  });
  const ends = [chart.values[0], chart.values.at(-1)].map((value) => places.get(value));
  const data = [
    crowd.length > 0 &&
      trace(crowd, {
        mode: "markers",
        name: study.sampled ? "each one tried" : "every variant",
        marker: { color: colour("rest"), size: 4 },
      }),
    ...series.map(([name, ids], at) => {
      const error_y = errorBars(
        ids.map((id) => sweep.points[id]),
        size,
      );
      return trace(ids, { mode: "lines+markers", ...line(name, at, "solid"), error_y });
    }),
    ...levels.map((id, at) =>
      trace([id, id], { mode: "lines", ...line(nameOf(id), series.length + at, "dash"), x: ends }),
    ),
  ].filter(Boolean);
  const failed = {
    text: "×",
    hovertext: study.sampled ? "all tried failed" : "failed",
    y: 1,
    yref: "paper",
    showarrow: false,
    font: { color: colour("bad") },
  };
  const layout = {
    xaxis,
    yaxis: axis(title, {
      // Asked for more ticks, Plotly labels every digit of a decade, and those below 10 overlap.
      ...(chart.log_y ? { type: "log", nticks: 3 } : { rangemode: "tozero" }),
      tickformat: Math.max(...values) / size >= 1e4 ? "~s" : "~g",
    }),
    // Annotations on logarithmic axes are placed by exponent.
    annotations: chart.failed_at.map((at) => ({ ...failed, x: chart.log_x ? Math.log10(Number(at)) : places.get(at) })),
    showlegend: data.length > 1,
    legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom" },
    margin: data.length > 1 ? { t: 48 } : {},
  };
  return chartCard(head, { id: "lines", height: HEIGHT, data, layout, on: TO_SUMMARY });
}

/** @param {number} id @param {boolean} isLabelled */
function cellMark(id, isLabelled) {
  const { failed, place } = study.variants[id];
  if (failed) return isLabelled ? "failed" : "×";
  return `${place.best ? "★" : ""}${isLabelled && isNumber(valueAt(id)) ? shownValue(valueAt(id)) : ""}`;
}

/** @param {string} name @param {string[]} written */
function heatAxis(name, written) {
  const tickvals = [...written.keys()].filter((at) => at % Math.ceil(written.length / MOST_TICKS) === 0);
  const ticktext = tickvals.map((at) => literal(shortened(written[at], 16)));
  return axis(name, { tickvals, ticktext, showgrid: false, ticks: "" });
}

/**
 * `across` is the parameter that runs along x.
 * @param {Data.HeatChart} chart @param {string} across @param {Head} head
 */
function heatMap(chart, across, head) {
  const { parameters, written, cells, relative } = chart;
  const shades = cells.map(([, , shade]) => shade).filter(isNumber);
  if (!shades.length) return card(head, empty(`No variant with both ${parameters.join(" and ")} has a place here.`));
  const [x, y] = parameters[0] === across ? [0, 1] : [1, 0];
  const filled = new Map(cells.map((cell) => [`${cell[0][x]},${cell[0][y]}`, cell]));
  const grid = written[y].map((_, row) => written[x].map((_, column) => filled.get(`${column},${row}`)));
  const scaled = chart.logarithmic ? Math.log10 : Number;
  const ends = [Math.min(...shades), Math.max(...shades)];
  const isLabelled = written[x].length <= 6 && grid.flat().length <= MOST_LABELLED_CELLS;
  const map = {
    type: "heatmap",
    z: grid.map((row) => row.map((cell) => (isNumber(cell?.[2]) ? scaled(cell[2]) : null))),
    customdata: grid.map((row) => row.map((cell) => cell && nameOf(cell[1]))),
    hovertext: grid.map((row) => row.map((cell) => cell && hover(cell[1]))),
    hoverinfo: "text",
    hoverongaps: false,
    colorscale: [
      [0, colour("heat-low")],
      [1, colour("heat-high")],
    ],
    showscale: relative || !isLabelled,
    colorbar: {
      thickness: 8,
      outlinewidth: 0,
      tickvals: ends.map(scaled),
      ticktext: ends.map(relative ? ratio : shownValue),
    },
    xgap: 2,
    ygap: 2,
  };
  const annotations = cells
    .map(([at, id]) => ({ text: cellMark(id, isLabelled), x: at[x], y: at[y], showarrow: false, font: { size: 10 } }))
    .filter(({ text }) => text);
  const layout = {
    xaxis: heatAxis(parameters[x], written[x]),
    yaxis: heatAxis(parameters[y], written[y]),
    annotations,
  };
  return chartCard(
    head,
    { id: "heat-map", height: HEIGHT, data: [map], layout, on: TO_SUMMARY },
    note(
      `${sweep.label}${chart.crowded ? `, of each cell's best variant${study.sampled ? " tried" : ""}` : ""}.`,
      relative && ` Colour is ${study.is_printed ? "the times worse than" : "the time over"} the problem's ${BEST}.`,
      cells.some(([, id]) => study.variants[id].place.best) && ` ★ is the ${BEST}.`,
      study.sampled && " A blank cell was not tried, or is not a valid combination.",
    ),
  );
}

/** @param {string} key @param {string} label @param {string[]} names */
function parameterChoice(key, label, names) {
  const [name, options] = [oneOf(key, names), names.map((own) => [own, own])];
  return { name, tools: select(label, options, name, (own) => choose({ [key]: own }), { labelled: false }) };
}

/** @param {Data.ContestEntry} contest */
export function sweepCharts(contest) {
  if (!sweep.parameters.length) {
    const why = empty("No parameter varies. A `matrix` in the sweep file gives charts of time against each.");
    const ranking = rankingChart(contest, 8);
    return ranking && [ranking, card({ title: "Sweep", span: 4 }, why)];
  }
  const position = study.contests.indexOf(contest);
  const x = parameterChoice("x", "Parameter across", sweep.parameters);
  const lines = sweep.lines.find((one) => one.parameter === x.name && one.contests.includes(position));
  const maps = sweep.heat_maps.filter((one) => one.parameters.includes(x.name) && one.contests.includes(position));
  const others = maps.map(({ parameters }) => parameters.find((name) => name !== x.name));
  const y = parameterChoice("y", "Parameter up", others);
  const span = maps.length ? 4 : 6;
  const above = sweep.note && note(sweep.note);
  return [
    rankingChart(contest, span),
    lineChart(lines, { title: "Sweep", file: `Sweep of ${x.name}`, tools: x.tools, span, above }),
    maps.length > 0 &&
      heatMap(maps[others.indexOf(y.name)], x.name, {
        title: "Heat map",
        file: `Heat map of ${x.name} and ${y.name}`,
        tools: y.tools,
        span,
      }),
  ];
}
