"""roofsweep as its users install it, run from outside the checkout with this environment's dependencies."""

import re
import shutil
import subprocess
import sys

import pytest

from tests.support.needs import ROOT
from tests.support.project import finished

PACKAGED = ("src", "workflow", "pyproject.toml", "README.md", "LICENSE", ".gitignore")


def pip(command, *arguments):
    offline = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir"]
    done = subprocess.run([sys.executable, "-m", "pip", command, *offline, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


def committed(folder):
    """The working tree as a git repository, so that an edit is tested before it is committed."""
    folder.mkdir()
    git = [
        "git",
        f"--git-dir={folder}",
        f"--work-tree={ROOT}",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.invalid",
    ]
    subprocess.run(["git", "init", "--quiet", "--bare", folder], check=True)
    for arguments in (["add", *PACKAGED], ["commit", "--quiet", "--no-gpg-sign", "--message=all"]):
        subprocess.run([*git, *arguments], cwd=ROOT, check=True)
    return f"git+{folder.as_uri()}"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Where the wheel is installed. pip installs from git by making this same wheel, so one build tests both ways."""
    folder = tmp_path_factory.mktemp("wheel")
    pip("wheel", "--wheel-dir", folder, committed(folder / "repository") if shutil.which("git") else ROOT)
    pip("install", "--no-compile", "--target", folder / "site", *folder.glob("*.whl"))
    return folder / "site"


@pytest.fixture
def installed(site, project, monkeypatch):
    """Runs the wheel's own `roofsweep` in the project's folder."""
    monkeypatch.setenv("PYTHONPATH", str(site))
    where = [sys.executable, "-c", "import roofsweep; print(roofsweep.SNAKEFILE)"]
    assert subprocess.check_output(where, cwd=project.folder, text=True) == f"{site}/roofsweep/workflow/Snakefile\n"
    options = {"cwd": project.folder, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return lambda *arguments: finished(subprocess.Popen([site / "bin" / "roofsweep", *arguments], **options))


def test_the_wheel_runs_quick_and_selftest(installed, project):
    done = installed("quick", "--timer", "trace", "-r", "3", "-m", "us=1000,2000", "--", "./program.sh", "a", "{us}")
    assert "us=1000 is fastest" in done.stdout
    assert re.search(r"Checks: [1-9]\d* ok, 0 failed", installed("selftest").stdout)
    assert (project.folder / "roofsweep-selftest.zip").exists()


def test_the_wheel_lacks_no_file(site):
    workflow = {f"workflow/{name}": content for name, content in files(ROOT / "workflow").items()}
    assert files(site / "roofsweep") == files(ROOT / "src" / "roofsweep") | workflow
