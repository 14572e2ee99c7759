"""Timing a command, and printing a row beside its baseline."""

import os
import resource
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple, TypeVar

import psutil
from playwright.sync_api import sync_playwright

from roofsweep.units import number

CORPUS = Path(os.environ.get("ROOFSWEEP_CORPUS", Path(__file__).resolve().parents[3] / "shared" / "corpus"))
ROOFSWEEP = (sys.executable, "-m", "roofsweep")
STEP = (sys.executable, str(Path(__file__).with_name("steps.py")))
# Playwright attaches a debugger, for which V8 would parse Plotly a second time. A reader's browser does not.
_CHROMIUM_FLAGS = ["--disable-gpu", "--js-flags=--no-enable-lazy-source-positions"]

Command = Sequence[str | Path]
ResultT = TypeVar("ResultT", bound=tuple[float, ...])


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def measure(command: Command, status: int = 0, with_memory: bool = False, **options: Any) -> Cost:
    """Memory is the peak of the whole process tree, sampled twenty times a second."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, **options)
    samples = [0]
    if with_memory:
        threading.Thread(target=_sample_memory, args=(process, samples), daemon=True).start()
    _, errors = process.communicate()
    seconds, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    if process.returncode != status:
        sys.exit(f"{command} exited with {process.returncode}:\n{errors}")
    return Cost(seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, max(samples) / 1e6)


def best_of(tries: int, run: Callable[[], Cost]) -> Cost:
    return min(run() for _ in range(tries))


def best_in_turn(tries: int, *runs: Callable[[], ResultT]) -> list[ResultT]:
    """The best of each. They take turns, so that a machine that slows down for a while does so for all."""
    rounds = [[run() for run in runs] for _ in range(tries)]
    return [min(own) for own in zip(*rounds, strict=True)]


def opening_times(report: Path) -> tuple[float, float]:
    """Seconds until the first view's tables and its charts show: the medians of five opens in headless Chromium."""
    tables, charts = [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_CHROMIUM_FLAGS)
        for _ in range(5):
            with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
                page = context.new_page()
                time.sleep(1)  # lets the new window's processes start
                start = time.perf_counter()
                page.goto(report.as_uri(), wait_until="commit")
                page.wait_for_selector("[data-grid=ranking]")
                tables.append(time.perf_counter() - start)
                page.wait_for_selector("main[aria-busy=false]")
                charts.append(time.perf_counter() - start)
    return median(tables), median(charts)


def row(work: str, ours: float, baseline: float | None, unit: str, most: float | None = None) -> None:
    """`most` bounds the ratio, or the figure itself where there is no baseline."""
    figure = ours / baseline if baseline else ours
    against = f"{number(baseline)} {unit} | {figure:.2f}x" if baseline else " | "
    target = "" if most is None else f"{number(most)}{'x' if baseline else f' {unit}'}"
    print(f"| {work} | {number(ours)} {unit} | {against} | {target} |", flush=True)
    if most is not None and figure > most:
        print(f"Over its target: {work}", file=sys.stderr)


def _sample_memory(process: subprocess.Popen[str], samples: list[int]) -> None:
    while process.returncode is None:
        with suppress(psutil.Error):
            root = psutil.Process(process.pid)
            samples.append(sum(one.memory_info().rss for one in (root, *root.children(recursive=True))))
        time.sleep(0.05)
