// Where the time between kernels goes: a variant's activity, and its median run's events under its baseline's.

import { select } from "../core/controls.js";
import { loadVariant, part, variants } from "../core/data.js";
import { card, empty, h } from "../core/dom.js";
import { address, choose, chosen, chosenVariantName, toVariant } from "../core/selection.js";
import { contextBar } from "../parts/context.js";
import { activityCards, ranksCard } from "./activity.js";
import { alignmentControls } from "./alignment.js";
import { detailsCard } from "./event_details.js";
import { tableCards } from "./event_table.js";
import { loadRun } from "./runs.js";
import { chosenStage } from "./stage.js";
import { tracksCard } from "./tracks_card.js";

const MOST_LINKS = 8;
const NO_TIMESTAMPS =
  "No run of this variant has timestamps. They come from `nsys`, `rocprofv3`, PyTorch and `trace`, and not from a " +
  "profiler that runs kernels one at a time.";

/** @param {string} why */
async function noEvents(why) {
  const links = (await part("timelines")).kept
    .slice(0, MOST_LINKS)
    .map((name) => h("a", { href: address(toVariant(name)) }, name));
  return card({ title: "Timeline" }, empty(why, links.length > 0 && h("div.toolbar", null, "There is one of:", links)));
}

/**
 * An empty `baseline` in the URL asks for none.
 * @param {Variant} variant @param {Data.ActivityPart} activity
 */
function chosenBaseline(variant, { beside }) {
  const name = chosen("baseline") ?? variant.baseline;
  const pair = beside.find(({ baseline }) => baseline === name);
  const options = [["", "none"], ...beside.map(({ baseline }) => [baseline, baseline])];
  const control = select("Baseline", options, pair?.baseline ?? "", (baseline) => choose({ baseline }));
  return { name, pair, control: beside.length > 0 && control };
}

export async function timelineView() {
  const variant = await loadVariant(chosenVariantName());
  const activity = await part("activity", variant.id);
  if (!activity) return [contextBar(variant), await noEvents(NO_TIMESTAMPS)];
  const { name, pair, control } = chosenBaseline(variant, activity);
  const baseline = name !== variant.name && variants.get(name);
  const earlier = baseline && (await part("activity", baseline.id));
  const sides = [earlier && { variant: baseline, activity: earlier }, { variant, activity }].filter(Boolean);
  const bar = contextBar(variant, null, { more: control });
  if (activity.why_no_events)
    return [bar, activityCards(sides, null), ranksCard(sides), await noEvents(activity.why_no_events)];
  const runs = await Promise.all((pair ? [baseline, variant] : [variant]).map(loadRun));
  const stage = chosenStage(runs, pair ? [pair.baseline_colours, pair.target_colours] : [activity.colours]);
  const alone = earlier?.why_no_events ? [`${name}: ${earlier.why_no_events}`] : [];
  const { events, groups } = tableCards(stage);
  const tracks = tracksCard(stage, alignmentControls(runs), alone);
  return [bar, activityCards(sides, stage), tracks, events, await detailsCard(stage), groups, ranksCard(sides)];
}
