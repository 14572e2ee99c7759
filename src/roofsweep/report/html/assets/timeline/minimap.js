// The whole of each run in small, with a frame around what is in sight.

import { duration } from "../core/format.js";
import { drawLanes } from "./lanes.js";
import { startOf } from "./runs.js";
import { cleared, GUTTER, inSight, newCanvas, shadeRange, themeColours, write } from "./sheet.js";

const BAND = 9;
const MARGIN = 4;
const MOST_HITS = 20_000;

/** A band for each run's devices and one for its host. @param {Sheet} sheet @param {Stage} stage @param {Properties} theme */
function drawRuns(sheet, { runs, viewport, paints, hits, bookmarks }, theme) {
  const { pen, x, height } = sheet;
  runs.forEach((run, at) => {
    const top = MARGIN + at * (2 * BAND + MARGIN);
    const tracks = run.shown.filter((track) => !track.isLevel && track.kind !== "range");
    const bands = [tracks.filter((track) => track.device), tracks.filter((track) => !track.device)];
    bands.forEach((band, row) => {
      const lanes = band.map((track) => track.lanes[0]);
      const style = { top: top + row * BAND, height: BAND - 1, paints: paints.get(run) };
      drawLanes(sheet, lanes, [viewport.whole[0] - run.shift, viewport.whole[1] - run.shift], style);
    });
    const whose = runs.length > 1 ? ["Baseline", "Target"][at] : "Whole run";
    pen.fillStyle = theme.muted;
    write(pen, `${whose}, ${duration(run.extent[1] - run.extent[0])}`, 8, top + BAND, GUTTER - 16);
  });
  pen.fillStyle = theme.ink;
  const stride = Math.ceil(hits.length / MOST_HITS);
  for (let at = 0; at < hits.length; at += stride) pen.fillRect(Math.floor(x(startOf(hits[at]))), height - 3, 1, 3);
  pen.fillStyle = theme.warning;
  for (const { span } of bookmarks) pen.fillRect(x((span[0] + span[1]) / 2) - 1, 0, 2, height);
}

/** @param {Stage} stage */
export function minimap(stage) {
  const { viewport } = stage;
  const [canvas, theme] = [newCanvas("Minimap", MARGIN + stage.runs.length * (2 * BAND + MARGIN)), themeColours()];
  /** The runs do not move, so they are drawn once for a width. @type {ImageData} */
  let picture;
  viewport.watch(canvas, () => {
    const sheet = cleared(canvas, viewport.whole);
    const { pen, width, height } = sheet;
    if (!canvas.width) return;
    if (picture?.width === canvas.width) pen.putImageData(picture, 0, 0);
    else {
      drawRuns(sheet, stage, theme);
      picture = pen.getImageData(0, 0, canvas.width, canvas.height);
    }
    const [left, wide] = inSight(sheet, viewport.span) ?? [GUTTER, 0];
    pen.fillStyle = `${theme.card}99`;
    pen.fillRect(GUTTER, 0, left - GUTTER, height);
    pen.fillRect(left + wide, 0, width, height);
    shadeRange(sheet, stage, theme.accent);
    Object.assign(pen, { strokeStyle: theme.ink, lineWidth: 1.5 });
    pen.strokeRect(left, 1, Math.max(wide - 1, 2), height - 2);
  });
  return canvas;
}
