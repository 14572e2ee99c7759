"""Follows docs/tutorial.md as its reader would. A test checks the output, and `make docs` puts it in the page."""

import re
import shlex
import subprocess
from pathlib import Path

from tests.support import warm
from tests.support.needs import ROOT

PAGE = ROOT / "docs" / "tutorial.md"
BLOCK = re.compile(r"(?ms)^```(\w+)\n(.*?)^```")


def follow(home, monkeypatch):
    """The reader's folder, and for each `text` block the standard output of the command before it."""
    monkeypatch.setenv("HOME", str(home))
    (home / ".gitconfig").write_text("[user]\nname = reader\nemail = reader@example.invalid\n")
    folder, last_output, outputs = ROOT, None, []
    for language, block in BLOCK.findall(PAGE.read_text()):
        if language == "yaml":
            (folder / block.splitlines()[0].removeprefix("# ")).write_text(block)
        elif language == "text":
            outputs.append(last_output)
        elif language == "sh":
            for line in block.splitlines():
                if line.startswith("cd "):
                    folder = Path(line.removeprefix("cd ")).expanduser()
                else:
                    last_output = _run(line, folder)
    return folder, outputs


def _run(line, folder):
    if line.startswith("roofsweep "):
        done = warm.run(*shlex.split(line, comments=True), cwd=folder)
    else:
        done = subprocess.run(["bash", "-ec", line], cwd=folder, capture_output=True, text=True)
    status = re.search(r"# exits with (\d)", line)
    assert done.returncode == (int(status[1]) if status else 0), f"{line}\n{done.stdout}\n{done.stderr}"
    return done.stdout
