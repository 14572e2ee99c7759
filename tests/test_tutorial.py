"""The tutorial's commands run, and give the answers that it describes. The times are real, but far apart."""

import re
import subprocess
import textwrap

from tests.support.needs import ROOT, program
from tests.support.tutorial import BLOCK, PAGE, follow


def test_the_tutorial_s_commands_give_its_answers(tmp_path, monkeypatch):
    program("cc")
    git = program("git")
    folder, (quick, sweep, kernel, gate, bisect) = follow(tmp_path, monkeypatch)

    assert re.match(r"lanes=(4|16) is fastest", quick)
    assert (folder / "quick.yaml").exists()
    assert re.match(r"lanes=(4|8|16) is fastest", sweep)
    assert re.search(r"lanes=16 .* faster", sweep)
    assert "norm" in (folder / "results" / "norm" / "report.html").read_text()
    assert "FP32" in kernel
    assert "Gate: failed" in gate
    culprit = subprocess.check_output([git, "log", "--format=%H", "--grep=Tidy"], cwd=folder, text=True)
    assert bisect.splitlines()[-1] == culprit.strip()


def test_the_tutorial_quotes_the_kernel_as_it_is():
    (quoted,) = (block for language, block in BLOCK.findall(PAGE.read_text()) if language == "c")
    assert textwrap.indent(quoted, "    ") in (ROOT / "examples" / "norm.c").read_text()


def test_a_number_of_lanes_that_drops_elements_fails_the_check(tmp_path):
    subprocess.run([program("cc"), "-DLANES=24", ROOT / "examples" / "norm.c", "-o", tmp_path / "norm"], check=True)
    done = subprocess.run([tmp_path / "norm", "--verify"], capture_output=True, text=True)
    assert (done.returncode, "wrong answer" in done.stderr) == (1, True)
