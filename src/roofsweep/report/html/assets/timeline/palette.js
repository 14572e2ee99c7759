// The colour of each event. Python numbers the kernels' colours, so that matched kernels share one.

import { colour, SERIES } from "../core/chart.js";

const COPIES = { "host to device": "series-2", "device to host": "series-3" };

/** @param {string} name */
const channels = (name) => [1, 3, 5].map((at) => Number.parseInt(colour(name).slice(at, at + 2), 16));

/** @param {number[]} one @param {number[]} other @param {number} share */
const mixed = (one, other, share) => one.map((value, at) => Math.round(value + share * (other[at] - value)));

/** @param {number[]} rgb @returns {Paint} */
const paintOf = ([red, green, blue]) => ({
  fill: `rgb(${red}, ${green}, ${blue})`,
  ink: 0.3 * red + 0.59 * green + 0.11 * blue > 140 ? "#10151c" : "#ffffff",
  packed: red | (green << 8) | (blue << 16),
});

/** @param {string} text */
function hashed(text) {
  let hash = 7;
  for (let at = 0; at < text.length; at += 1) hash = (hash * 31 + text.charCodeAt(at)) % 1_000_003;
  return hash;
}

/**
 * By label. The ten longest kernels have the Summary's colours, and the host's events have pale ones.
 * @param {Run} run @param {[string, number][]} kernelColours @param {boolean[]} [isHit]
 */
export function paintsOf(run, kernelColours, isHit) {
  const numbers = new Map(kernelColours);
  const series = Array.from({ length: SERIES }, (_, at) => channels(`series-${at}`));
  const [card, ink, rest, other] = ["card", "ink", "rest", "series-7"].map(channels);
  const copies = new Map(Object.entries(COPIES).map(([direction, name]) => [direction, channels(name)]));
  /** @param {Data.EventLabel} label */
  const rgbOf = ({ kind, name, kernel, is_counted, direction }) => {
    if (kind === "copy") return copies.get(direction) ?? other;
    if (kind === "fill" || (kind === "kernel" && !numbers.has(kernel))) return rest;
    if (kind !== "kernel") return mixed(series[hashed(name) % SERIES], card, isHit ? 0 : 0.5);
    const [number, round] = [numbers.get(kernel) % SERIES, Math.floor(numbers.get(kernel) / SERIES)];
    const own = round ? mixed(series[number], round % 2 ? ink : rest, 0.3 + 0.1 * (round % 3)) : series[number];
    return is_counted ? own : mixed(own, card, 0.6);
  };
  const faint = { ...paintOf(mixed(rest, card, 0.7)), ink: colour("muted") };
  return run.labels.map((label, at) => (isHit && !isHit[at] ? faint : paintOf(rgbOf(label))));
}
