// How many events start in each stretch of what is in sight. It heads a run's tracks.

import { counted, duration, toldApart } from "../core/format.js";
import { firstFrom } from "./runs.js";
import { BOLD, cleared, FONT, GUTTER, newCanvas, shadeRange, themeColours, write } from "./sheet.js";

const HEIGHT = 34;
const BIN = 5;

/** @param {Track[]} tracks @param {number} from @param {number} step @param {number} bins */
function countsOf(tracks, from, step, bins) {
  const counts = new Array(bins).fill(0);
  for (const { starts } of tracks.flatMap((track) => track.lanes)) {
    for (let at = firstFrom(starts, from); starts[at] < from + bins * step; ) {
      const bin = Math.min(Math.floor((starts[at] - from) / step), bins - 1);
      const next = Math.max(firstFrom(starts, from + (bin + 1) * step), at + 1);
      counts[bin] += next - at;
      at = next;
    }
  }
  return counts;
}

/** @param {Stage} stage @param {Run} run */
export function density(stage, run) {
  const [canvas, theme, { viewport }] = [newCanvas(`Density of ${run.variant.name}`, HEIGHT), themeColours(), stage];
  const names = stage.runs.map(({ variant }) => variant.name);
  viewport.watch(canvas, () => {
    const sheet = cleared(canvas, viewport.span);
    const { pen, width } = sheet;
    const bins = Math.max(Math.round((width - GUTTER) / BIN), 1);
    const [step, wide] = [viewport.length / bins, (width - GUTTER) / bins];
    const counts = countsOf(stage.density === "all" ? run.tracks : run.shown, viewport.span[0] - run.shift, step, bins);
    const [most, total] = [Math.max(...counts), counts.reduce((sum, count) => sum + count)];
    pen.fillStyle = theme.rest;
    counts.forEach((count, bin) => {
      const tall = count && Math.max(((HEIGHT - 5) * count) / most, 1);
      pen.fillRect(GUTTER + bin * wide, HEIGHT - tall, wide - 1, tall);
    });
    shadeRange(sheet, stage, theme.accent);
    Object.assign(pen, { fillStyle: theme.ink, font: BOLD });
    write(pen, toldApart(run.variant.name, names), 8, 11, GUTTER - 16);
    Object.assign(pen, { fillStyle: theme.muted, font: FONT });
    write(pen, `${counted(total, "event")} in sight`, 8, 25, GUTTER - 16);
    canvas.title = `${counted(total, "event")} begin in sight. The highest bar is ${counted(most, "event")} in ${duration(step)}.`;
  });
  return canvas;
}
