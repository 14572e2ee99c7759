"""Remakes what the docs take from the product: the sweep file's schema, and the output and pictures of real runs.

Name `schema`, `demo` or `tutorial` to remake only that.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT))

from roofsweep.study.schema import SweepKeys  # noqa: E402
from tests.support import tutorial  # noqa: E402

PICTURES = ROOT / "docs" / "pictures"


def write_schema() -> None:
    (ROOT / "config" / "sweep.schema.json").write_text(json.dumps(SweepKeys.model_json_schema(), indent=1) + "\n")


def write_demo() -> None:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "roofsweep", "run", ROOT / "config" / "cpu.yaml"]
        output = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout
        photograph(Path(folder, "results", "demo-cpu"), {"report": "view=roofline&problem=n%3D512"})
    larger_size = next(block for block in output.split("\n\n") if block.startswith("n=512"))
    fill_text_blocks(ROOT / "README.md", [larger_size])


def write_tutorial() -> None:
    with tempfile.TemporaryDirectory() as home:
        with pytest.MonkeyPatch.context() as monkeypatch:
            folder, outputs = tutorial.follow(Path(home), monkeypatch)
        photograph(folder / "results" / "norm", {"tutorial-study": "view=study", "tutorial-roofline": "view=roofline"})
    fill_text_blocks(tutorial.PAGE, outputs)


def fill_text_blocks(page: Path, outputs: list[str]) -> None:
    texts = ("".join(f"{line.rstrip()}\n" for line in output.strip("\n").splitlines()) for output in outputs)
    page.write_text(re.sub(r"(?ms)^```text\n.*?^```", lambda _: f"```text\n{next(texts)}```", page.read_text()))


def photograph(results: Path, places: dict[str, str]) -> None:
    """Saves the report as it looks at each place, which is the part of its URL after the #."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name, place in places.items():
            page = browser.new_page(viewport={"width": 1360, "height": 920})
            page.goto(f"{(results / 'report.html').as_uri()}#{place}")
            page.wait_for_selector(".main-svg")
            page.wait_for_selector("main[aria-busy=false]")
            page.screenshot(path=PICTURES / f"{name}.png")


if __name__ == "__main__":
    for name, write in {"schema": write_schema, "demo": write_demo, "tutorial": write_tutorial}.items():
        if name in sys.argv[1:] or not sys.argv[1:]:
            write()
