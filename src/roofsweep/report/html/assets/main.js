import { drawCharts } from "./core/chart.js";
import { button } from "./core/controls.js";
import { study } from "./core/data.js";
import { announce, card, empty, h, notices, refill } from "./core/dom.js";
import { revealSelectedRows } from "./core/grid.js";
import { onOtherTab, recall, remember } from "./core/preferences.js";
import { address, choose, onChange, oneOf, strayChoices } from "./core/selection.js";
import { presetsMenu } from "./parts/presets.js";
import { comparisonView } from "./views/comparison.js";
import { historyView } from "./views/history.js";
import { kernelView } from "./views/kernel.js";
import { rooflineView } from "./views/roofline.js";
import { studyView } from "./views/study.js";
import { summaryView } from "./views/summary.js";
import { tableView } from "./views/table.js";
import { workloadView } from "./views/workload.js";

/** Only a study with timestamps has this view's modules. */
const timelineView = async () => (await import("./timeline/timeline.js")).timelineView();

/** @type {Record<string, [string, () => Promise<Child[]>]>} */
const VIEWS = {
  study: ["Study", studyView],
  summary: ["Summary", summaryView],
  roofline: ["Roofline", rooflineView],
  kernel: ["Kernel details", kernelView],
  table: ["Table view", tableView],
  comparison: ["Comparison", comparisonView],
  workload: ["Workload details", workloadView],
  ...(document.getElementById("history") && { history: ["History", historyView] }),
  ...(document.getElementById("timelines") && { timeline: ["Timeline", timelineView] }),
};
const THEMES = ["auto", "light", "dark"];
const THEME = "roofsweep:theme";

const main = document.querySelector("main");
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
let theme = THEMES.includes(recall(THEME)) ? recall(THEME) : "auto";
let latest = 0;
/** @type {string} */
let lastView;

function nextTheme() {
  theme = THEMES[(THEMES.indexOf(theme) + 1) % THEMES.length];
  remember(THEME, theme);
  show();
}

async function copyLink() {
  try {
    await navigator.clipboard.writeText(location.href);
    announce("Copied. The part after # opens this view in any copy of the file.");
  } catch {
    announce("The browser refused to copy. The address bar holds the link to this view.");
  }
}

/** @param {string} view */
function fillTabs(view) {
  const tabs = Object.entries(VIEWS).map(([name, [title]], at) => {
    const properties = { href: address({ view: name }), key: name, title: `Key ${at + 1}` };
    return h("a", { ...properties, "aria-current": name === view ? "page" : null }, title);
  });
  refill(document.querySelector("nav"), tabs);
}

/** @param {string} view */
function fillHeader(view) {
  fillTabs(view);
  refill(document.getElementById("actions"), [
    presetsMenu(),
    button("Copy link", copyLink),
    button(`Theme: ${theme}`, nextTheme, { key: "theme" }),
  ]);
}

async function show() {
  const turn = ++latest;
  const view = oneOf("view", Object.keys(VIEWS));
  main.setAttribute("aria-busy", "true");
  document.documentElement.dataset.theme = theme === "auto" ? (prefersDark.matches ? "dark" : "light") : theme;
  fillHeader(view);
  try {
    const cards = study.variants.length ? await VIEWS[view][1]() : empty("The study has no variant.");
    if (turn !== latest) return;
    refill(main, [notices(strayChoices().map((line) => h("span", null, line))), cards]);
    // The tabs' links hold the choices, and some may have gone.
    fillTabs(view);
    if (view !== lastView) scrollTo(0, 0);
    lastView = view;
    revealSelectedRows(main);
    await drawCharts(main);
  } catch (error) {
    refill(main, [card({ title: "This view failed" }, empty(`${error}. \`roofsweep query\` reads the same numbers.`))]);
    throw error;
  } finally {
    if (turn === latest) main.setAttribute("aria-busy", "false");
  }
}

/** @param {EventTarget[]} except */
function closeMenus(except) {
  for (const menu of document.querySelectorAll("details.menu[open]")) {
    if (except.includes(menu)) continue;
    if (menu.contains(document.activeElement)) menu.querySelector("summary").focus();
    menu.open = false;
  }
}

/** @param {KeyboardEvent & {target: any}} event */
function onKey(event) {
  if (event.key === "Escape") closeMenus([]);
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input[type=text], select")) return;
  const view = /^\d$/.test(event.key) && Object.keys(VIEWS)[Number(event.key) - 1];
  if (view) choose({ view });
  if (event.key === "/") {
    event.preventDefault();
    main.querySelector("input[type=text]")?.focus();
  }
}

/** @type {number} */
let resizing;
addEventListener("resize", () => {
  clearTimeout(resizing);
  resizing = setTimeout(() => drawCharts(main), 150);
});
addEventListener("keydown", onKey);
addEventListener("pointerdown", (event) => closeMenus(event.composedPath()));
prefersDark.addEventListener("change", show);
onOtherTab(show);
onChange(show);
show();
