"""How soon the Timeline view opens on a real pair of over 100,000 events, and how smoothly it pans."""

import shutil
import time
from pathlib import Path
from statistics import median

from measuring import CORPUS, ROOFSWEEP, measure, row
from playwright.sync_api import Page, sync_playwright

from roofsweep.artifacts import page as report_text
from roofsweep.store.read import Study

FEWEST_FRAMES = 30

# The histogram gets its title as it is drawn, in the same frame as the tracks.
_DRAWN = "canvas[aria-label='Density of after'][title]"
_PAN = """async (frames) => {
  const canvas = document.querySelector("canvas[aria-label='Tracks of after']");
  const start = performance.now();
  for (let frame = 0; frame < frames; frame += 1) {
    canvas.dispatchEvent(new WheelEvent("wheel", { deltaX: frame % 20 < 10 ? -3 : 3, cancelable: true }));
    await new Promise(requestAnimationFrame);
  }
  return (performance.now() - start) / frames;
}"""


def timeline(work: Path) -> None:
    traces = CORPUS / "trace" / "kineto"
    pair = (
        f"before={traces}/resnet50_v100_before_workers0.json.gz",
        f"after={traces}/resnet50_v100_after_workers4.json.gz",
    )
    measure([*ROOFSWEEP, "import", "-o", work, "--db-only", *pair])
    with Study(work) as study:
        events = sum(len(one.events) for name in study.variants for one in study.timelines(study.runs(name)[0]))
        (work / "report.html").write_text(report_text(study), encoding="utf-8")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        tries = []
        for _ in range(5):
            with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
                tries.append(_open_and_pan(context.new_page(), work / "report.html"))
    opening, whole, close = map(median, zip(*tries, strict=True))
    row(f"Opening the Timeline view of {events:,} events, until they are drawn", opening, None, "s", 2)
    row(f"A frame of panning with all in sight, for {FEWEST_FRAMES} fps", whole, None, "ms", 1000 / FEWEST_FRAMES)
    row("The same, 100 times closer, where events have names", close, None, "ms", 1000 / FEWEST_FRAMES)


def _open_and_pan(page: Page, report: Path) -> tuple[float, float, float]:
    time.sleep(1)  # lets the new window's processes start
    start = time.perf_counter()
    page.goto(f"{report.as_uri()}#view=timeline&variant=after", wait_until="commit")
    page.wait_for_selector(_DRAWN)
    opening = time.perf_counter() - start
    page.locator(".stage").evaluate("stage => stage.scrollIntoView()")
    whole = page.evaluate(_PAN, 100)
    for _ in range(10):
        page.keyboard.press("w")
    return opening, whole, page.evaluate(_PAN, 100)
