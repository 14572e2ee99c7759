// The first screen: the answer, what changed and why, what went wrong; then the ranking and the sweep.

import { select } from "../core/controls.js";
import { loadVariant, study, variants } from "../core/data.js";
import { card, empty, figureTile, h, note, notices, prose } from "../core/dom.js";
import { counted, interval, isNumber, number } from "../core/format.js";
import { scoreText } from "../core/score.js";
import { address, choose, chosenContest, toProblem, toVariant } from "../core/selection.js";
import { commitCards, linesOf, outsideRanges } from "../parts/commits.js";
import { failureNotice, gateNotice } from "../parts/failures.js";
import { rankingCard } from "../parts/ranking.js";
import { sweepCharts } from "../parts/sweep_charts.js";
import { changesCard, intervalText, ratioAndVerdict, toChange } from "../parts/verdicts.js";

const MOST_PROBLEM_BUTTONS = 8;

/** @param {string} view @param {string} name @param {string} [text] */
const link = (view, name, text = name) => h("a", { href: address({ view, ...toVariant(name) }) }, text);

/** @param {Data.ContestEntry} contest */
function problemChoice(contest) {
  /** @param {string} problem */
  const pick = (problem) => choose(toProblem(problem));
  if (study.contests.length < 2) return null;
  if (study.contests.length > MOST_PROBLEM_BUTTONS) {
    const options = study.contests.map((one) => [one.problem, one.headline]);
    return h("div.context", null, select("Problem", options, contest.problem, pick));
  }
  const buttons = study.contests.map((one) => {
    const { problem, headline } = one;
    const properties = { key: `problem:${problem}`, "aria-pressed": one === contest, title: headline };
    return h(
      "button",
      { ...properties, onclick: () => pick(problem) },
      h("b", null, problem || "no problem parameters"),
      h("small", null, problem ? headline.slice(`${problem}: `.length) : headline),
    );
  });
  return h("div.problems", { role: "group", "aria-label": "Problem" }, buttons);
}

/**
 * Only a best or lone variant gets tiles: with a doubt, any number set apart would pass for the winner's.
 * @param {Data.ContestEntry} contest @param {Data.VariantEntry[]} entrants
 */
function answerCard(contest, entrants) {
  const ranked = entrants.filter(({ place }) => place.rank !== null);
  const best = ranked.length === 1 ? ranked[0] : ranked.find(({ place }) => place.best);
  const compared = variants.get(contest.compared);
  const { score, score_low, score_high } = best?.place ?? {};
  const [tied, failed] = [entrants.filter(({ place }) => place.tied), entrants.filter((one) => one.failed)];
  const dropped = entrants.filter(({ place }) => place.dropped).length;
  const tiles = best && [
    figureTile(
      ranked.length > 1 ? `Best ${study.sampled ? "found" : "variant"}` : "Variant",
      link("summary", best.name),
      best.device ?? best.profiler,
    ),
    figureTile(
      study.measure,
      scoreText(score),
      isNumber(score_low) && `95% interval ${interval(score_low, score_high, scoreText)}`,
    ),
    compared &&
      figureTile(
        compared === best ? `Against ${compared.baseline}` : `${compared.name} against ${compared.baseline}`,
        ratioAndVerdict(compared.change),
        intervalText(compared.change),
      ),
    figureTile(
      "Variants ranked",
      `${number(ranked.length)} of ${number(entrants.length)}`,
      `${number(tied.length)} tied with the best, ${dropped ? `${number(dropped)} dropped, ` : ""}${number(failed.length)} failed`,
    ),
  ];
  return h(
    "section.card.answer",
    { "aria-label": "Answer" },
    h("h2", null, contest.headline),
    contest.explanation.map((line) => h("p.lead", null, prose(line))),
    study.search && h("p.lead", null, h("b", null, `${study.search.title}. `), prose(study.search.lines.join(" "))),
    tiles && [h("div.tiles", null, tiles), note(contest.statistic)],
  );
}

/** @param {Data.ContestEntry} contest @param {number} span */
async function whatChanged({ compared, story }, span) {
  const head = { title: "What changed", span };
  if (!compared) {
    return card(head, empty("No variant here has a speed-up over a baseline. Use Comparison to compare any two."));
  }
  const target = await loadVariant(compared);
  const pair = target.pairs.find((one) => one.baseline === target.baseline);
  const lines = story.map((line) => h("li", null, line));
  const told = { ...head, above: h("ul.story", null, lines), tools: link("comparison", compared, "Compare in full") };
  if (!pair.moved.length) return card(told, told.above);
  return changesCard(told, target, pair, {
    rows: pair.moved.map((at) => pair.kernels[at]),
    onselect: (row) => choose({ view: "comparison", ...toVariant(compared), ...toChange(row) }),
    height: 160,
  });
}

function roomLines() {
  const lacking = (/** @type {keyof Data.Held} */ what) =>
    study.variants.filter(({ held }) => held[what] < held.kernels).length;
  const parts = /** @type {const} */ (["metrics", "details"])
    .filter(lacking)
    .map((what) => `the ${what} of ${counted(lacking(what), "variant")}`);
  const text = `To stay small, this page leaves out ${parts.join(" and ")}. The ranking says which, and \`roofsweep show\` and \`roofsweep query\` read them from study.db.`;
  return parts.length ? [text] : [];
}

/** @param {number} span */
function troubles(span) {
  const { gate, failures, warnings } = study;
  const failed = failures?.notes.map((one) => failureNotice(one, " ", link("workload", one.variant, "Details")));
  const lists = [
    gateNotice(gate),
    failures && notices([h("b", null, failures.title), ...failed], "bad", "Failures"),
    notices(warnings, "warning", "Warnings"),
    notices(roomLines(), "plain"),
  ].filter(Boolean);
  const head = {
    title: "Failures and warnings",
    about: warnings.length ? counted(warnings.length, "warning") : null,
    span,
  };
  return lists.length ? card(head, h("div.scroll.troubles", { tabindex: 0 }, lists)) : null;
}

/** @param {Data.ContestEntry} contest @param {Data.VariantEntry[]} entrants */
async function rangeCards(contest, entrants) {
  const others = outsideRanges(contest, entrants);
  const [chart, table] = commitCards(contest, others);
  const rest = [
    contest.compared && (await whatChanged(contest, 12)),
    others.length > 0 && rankingCard(contest, others),
  ];
  return [answerCard(contest, []), chart, troubles(12), table, rest];
}

/** @param {Data.ContestEntry} contest @param {Data.VariantEntry[]} entrants */
async function contestCards(contest, entrants) {
  const [answer, ranking] = [answerCard(contest, entrants), rankingCard(contest, entrants)];
  const wrong = troubles(contest.in_doubt ? 12 : 5);
  return [
    answer,
    contest.in_doubt ? [ranking, wrong] : [await whatChanged(contest, wrong ? 7 : 12), wrong, ranking],
    sweepCharts(contest),
  ];
}

export async function studyView() {
  const contest = chosenContest();
  const entrants = contest.variants.map((name) => variants.get(name));
  return [
    problemChoice(contest),
    await (linesOf(contest).length ? rangeCards : contestCards)(contest, entrants),
    note(`A change of under ${number(100 * study.threshold)}% counts as the same. Made by roofsweep ${study.version}.`),
  ];
}
