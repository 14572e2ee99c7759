"""The manual's commands run, its sweep files are valid, and it names all that is public."""

import json
import re
import shlex
import shutil
import tomllib
from contextlib import chdir

import pytest
import yaml
from click.testing import CliRunner

from roofsweep.cli import main
from roofsweep.model import Kernel, Launch, Profile, Rate, Roof
from roofsweep.store.history.write import append
from roofsweep.store.query import query
from roofsweep.store.read import Study
from roofsweep.study.schema import SweepKeys
from roofsweep.study.sweep import read_sweep
from tests.support import tutorial, warm
from tests.support.history import make_history
from tests.support.needs import ROOT, extra
from tests.support.nights import records
from tests.support.studies import make_study

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("[!.]*/README.md")])


def blocks(language):
    """But for the tutorial's, which test_tutorial.py runs."""
    pages = [page for page in PAGES if page != tutorial.PAGE]
    return [(page, block) for page in pages for block in re.findall(rf"(?s)```{language}\n(.*?)```", page.read_text())]


def commands(*starts):
    lines = [line for _, block in blocks("sh") for line in block.splitlines()]
    lines += [line.strip() for page in PAGES for line in re.findall(r"(?m)^    roofsweep .*", page.read_text())]
    found = [re.split(r"\s{2,}| #", line)[0] for line in lines if line.startswith(starts)]
    return list(dict.fromkeys(found))


def profile(scale):
    rates = [Rate("fp32", 1e12, "measured"), Rate("dram", 1e11, "measured")]
    signals = {"registers": 32, "l2_hit_pct": 50, "dram_pct": 10}
    kernels = [
        Kernel(name, [Launch(3e6 * scale)], rates, signals=signals) for name in ("gemm", "gemm_naive", "gemm_tiled")
    ]
    return Profile("ncu", kernels, roofs=[Roof("fp32", 2e13, "measured"), Roof("dram", 1e12, "measured")])


@pytest.fixture(scope="module")
def readers_folder(tmp_path_factory):
    """What the manual assumes that its reader has."""
    folder = tmp_path_factory.mktemp("manual")
    names = ("before", "after", "tile=32", "tile=16,n=4096")
    earlier = make_study(folder / "results" / "gemm", {"after": [profile(3)]}, run_tag="earlier")
    earlier.close()
    earlier.path.rename(earlier.path.with_name("previous.db"))
    make_study(folder / "results" / "gemm", {name: [profile(2 if name == "before" else 1)] for name in names}).close()
    for place, device in (("results/gemm", "A100"), ("other-machine", "H100")):
        append(folder / place / "history.db", records([1e6] * 4 + [2e6] * 2, device, variant="after", device=device))
    (folder / "old-results").mkdir()
    for duration, name in enumerate(("old.json", "new.json", "old-results/gemm.json", "mm_naive_64.json"), 1):
        (folder / name).write_text(json.dumps([{"ph": "X", "cat": "kernel", "name": "k", "ts": 0, "dur": duration}]))
    return folder


def test_commands_on_results_run(readers_folder):
    lines = [line for line in commands("roofsweep ") if not re.search(r"sweep\.yaml|doctor|selftest|quick", line)]
    assert len(lines) > 15
    with chdir(readers_folder):
        for line in lines:
            quick = ["--db-only"] if line.startswith("roofsweep import") else []
            result = CliRunner().invoke(main, [*shlex.split(line)[1:], *quick], catch_exceptions=False)
            assert result.exit_code == 0, f"{line}\n{result.output}"


@pytest.mark.parametrize("line", [line for line in commands("roofsweep ", "snakemake ") if "sweep.yaml" in line])
def test_commands_on_a_sweep_file_run(project, line):
    """As dry runs: the workflow's own tests run it for real."""
    if "slurm" in line:
        extra("slurm")
    project.edit("repeats: 2", "study: gemm\nworkloads: {after: {}}")
    shutil.copy(ROOT / "Snakefile", project.folder)
    for name in ("workflow", "profiles"):
        shutil.copytree(ROOT / name, project.folder / name, symlinks=True)
    words = shlex.split(line)
    if words[1] == "bisect":
        make_history(project, ["edit"], (project.folder / "sweep.yaml").read_text())
        project.git("tag", "v1.2", "main~1")
    dry = ["-n"] if words[0] == "snakemake" or words[1] in ("run", "bisect", "track") else []
    done = warm.run(*words, *dry, cwd=project.folder)
    assert done.returncode == 0, done.stderr
    assert "name=a" in done.stdout + done.stderr or words[1] == "prune"


@pytest.mark.parametrize(("page", "block"), [(p.name, b) for p, b in blocks("yaml") if not b.startswith("on:")])
def test_sweep_files_are_valid(tmp_path, page, block):
    lacking = {"profiler": "ncu", "run": "app"}.items()
    given = {"run" if key == "call" else key for key in yaml.safe_load(block)}
    added = "".join(f"{key}: {value}\n" for key, value in lacking if key not in given)
    (tmp_path / page).write_text(block + added)
    assert read_sweep(tmp_path / page).workloads


def test_sql_and_python_examples_run(readers_folder, capsys):
    with chdir(readers_folder), Study("results/gemm") as study:
        assert all(len(query(study, sql)) for _, sql in blocks("sql"))
        for name in ("database.md", "figures.md"):
            (example,) = (block for page, block in blocks("python") if page.name == name)
            exec(example, {})
    assert "unreplicated" in capsys.readouterr().out


def test_every_key_command_and_column_is_in_the_manual(readers_folder):
    keys, guide, views = ((ROOT / "docs" / f"{name}.md").read_text() for name in ("sweep-file", "commands", "database"))
    assert [key for key in SweepKeys.model_fields if f"`{key}`" not in keys] == []
    assert [name for name in main.list_commands(None) if f"roofsweep {name} " not in guide] == []
    with Study(readers_folder / "results" / "gemm") as study:
        for (view,) in study.db.execute("SELECT name FROM sqlite_master WHERE type = 'view'").fetchall():
            listed = re.sub(r" \(.*?\)|:.*", "", re.search(rf"\| `{view}` \| (.*) \|", views)[1])
            assert listed.split(", ") == list(query(study, f"SELECT * FROM {view}").columns)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```", "", page.read_text())
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_architecture_lists_the_layers_that_are_checked():
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    table = (ROOT / "docs" / "architecture.md").read_text().partition("| Layer |")[2].partition("\n\n")[0]
    listed = [" | ".join(re.findall(r"`(\w+)", row.split("|")[1])) for row in table.splitlines()[2:]]
    assert listed == contracts[0]["layers"]
