"""roofsweep inside a parent workflow."""

import re
import signal
import subprocess
import textwrap

import pytest

from roofsweep.driver.invocation import Invocation
from roofsweep.driver.scheduler import round_options
from tests.support import warm
from tests.support.needs import ROOT
from tests.support.project import SIZES, wait_until

HANDLERS = "".join(f'{name}:\n    shell("echo {name} >>handlers")\n' for name in ("onstart", "onsuccess", "onerror"))
INLINE = "{'profiler': 'trace', 'run': './program.sh {name} 1000', 'matrix': {'name': ('a', 'b')}, 'repeats': 2}"
# Whatever else runs meanwhile, so that three runs each always leave the pair unsettled.
NOISE = 'set -- "$1" $(($2 + $(grep -c "^$1 " "$EXECUTIONS") % 2 * 300))'
NOISY_PAIR = "profiler: trace\nrun: ./program.sh {name} 1000\nmatrix: {name: [a, b]}\nrepeats: {min: 3, max: 4}\n"


def module(config=None, name="gemm", more=""):
    given = f"    config: {config}\n" if config else ""
    return f"module {name}:\n    snakefile: SNAKEFILE\n{given}{more}use rule * from {name} as {name}_*\n"


def start(project, snakefile, *arguments):
    project.write("Snakefile", f"from roofsweep import SNAKEFILE\n{snakefile}")
    command = ["snakemake", "--cores", "2", "--scheduler", "greedy", *arguments]
    return warm.start(*command, cwd=project.folder, stderr=subprocess.STDOUT)


def ended(process, status=0):
    output, _ = process.communicate(timeout=280)
    assert process.returncode == status, output
    assert "Traceback" not in output
    return output


def snakemake(project, snakefile, *arguments, status=0):
    return ended(start(project, snakefile, *arguments), status)


def handlers(project):
    return (project.folder / "handlers").read_text().split()


def test_the_manuals_parent_measures_once_and_follows_an_edit(project):
    (parent,) = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs" / "snakemake.md").read_text())
    project.edit("repeats: 2", "repeats: 2\nplots: {variants: none}")
    assert "sweep: [4/4] name=b" in snakemake(project, parent)
    times = project.folder / "times.csv"
    assert [line.split(",")[0] for line in times.read_text().splitlines()] == ["variant", "name=a", "name=b"]
    assert ((project.results / "report.html").exists(), project.executions()) == (True, {"a": 2, "b": 2})
    assert "Nothing to be done" in snakemake(project, parent)
    assert not project.prepare().is_new, "`roofsweep run` has the same runs"
    project.edit("[a, b]", "[a, b, c]")
    snakemake(project, parent, "--force-use-threads", "times.csv")
    assert ("name=c" in times.read_text(), project.executions()) == (True, {"c": 2})


def test_two_studies_take_their_rounds_and_a_failure_reaches_the_parent(project):
    """The second is needed only after a checkpoint, and a third not at all."""
    project.write("sweep.yaml", NOISY_PAIR)
    project.write("a.do", NOISE)
    project.write("b.do", NOISE)
    project.write("d.do", "exit 9")
    second, third = (INLINE.replace("'a', 'b'", names) for names in ("'c', 'd'", "'e', 'f'"))
    parent = f"""
        rule all:
            input: "both"
        checkpoint profile:
            output: "choice"
            shell: "echo chosen >>chosen; touch {{output}}"
        {textwrap.indent(module('"sweep.yaml"') + module(second, "conv") + module(third, "idle"), 8 * " ").lstrip()}
        use rule profile from gemm as gemm_profile with:
            priority: 9
        rule build:
            input: gemm.study.database, lambda _: checkpoints.profile.get() and conv.study.database
            output: "both"
            shell: "ls {{input:q}} >{{output}}"
    """
    output = snakemake(project, textwrap.dedent(parent) + HANDLERS, "-R", "build", status=1)
    assert project.executions() == {"a": 4, "b": 4, "c": 2, "d": 1}
    assert (project.folder / "both").read_text().split() == ["results/conv/study.db", "results/sweep/study.db"]
    assert ((project.folder / "chosen").read_text(), handlers(project)) == ("chosen\n", ["onstart", "onerror"])
    assert ("exit status 9" in output, (project.folder / "results" / "idle").exists()) == (True, False)


def test_a_stop_before_the_last_round_leaves_a_study_that_says_so(project):
    project.write("sweep.yaml", NOISY_PAIR + "plots: {variants: none}")
    project.write("a.do", 'if [ $(wc -l <"$EXECUTIONS") -gt 4 ]; then touch hanging; sleep 200; fi')
    run = start(project, HANDLERS + module('"sweep.yaml"'))
    wait_until((project.folder / "hanging").exists)
    run.send_signal(signal.SIGTERM)
    output = ended(run, status=1)
    said = "The study was interrupted before its last round"
    assert (said in output, said in (project.results / "summary.md").read_text()) == (True, True)
    assert (project.query("SELECT runs FROM variants"), handlers(project)) == ([(2,), (2,)], ["onstart", "onerror"])


@pytest.mark.parametrize(
    ("parent", "config", "study"),
    [
        (module(INLINE), "", "gemm"),
        (module("{'sweep_file': 'config/c.yaml', 'matrix': {'name': ['a', 'b']}}"), "{sweep}", "c"),
        (module("config['mine']"), "samples: 3\nmine:\n{indented}", "gemm"),
        (module("{**config['mine'], 'repeats': 3}"), "mine:\n{indented}", "gemm"),
        (module("config"), "samples: 3\nmodels: [x]\n{sweep}", "c"),
        (module(), "resources: [mine]\nroofsweep: sweep.yaml", "sweep"),
        ("include: SNAKEFILE", "samples: 3\n{sweep}", "c"),
    ],
    ids=["inline", "file", "section", "copied", "whole", "unsaid", "included"],
)
def test_each_way_to_give_a_sweep_plans_that_sweep(project, parent, config, study):
    """The config file's sweep finds its program only from its own folder, and has values that YAML would change."""
    sweep = SIZES.replace("./program.sh", "../program.sh").replace("[a, b]", "[no, 1.10]") + "sources: ../program.sh\n"
    project.write("config/c.yaml", config.format(sweep=sweep, indented=textwrap.indent(sweep, "  ")) or "{}")
    directive = "" if "sweep_file" in parent else 'configfile: "config/c.yaml"\n'
    target = f"results/{study}/study.db"
    output = snakemake(project, directive + parent, "-n", target)
    names = "name=no; name=1.10" if directive and re.search("{sweep}|{indented}", config) else "name=a; name=b"
    assert (f"profile {names}\n" in output, (project.folder / "results").exists()) == (True, False)


@pytest.mark.parametrize(
    ("parent", "error"),
    [
        (module(), "the config of the module 'gemm' holds no sweep"),
        (
            module(INLINE.replace("repeats", "rounds")),
            "Snakefile: the config of the module 'gemm': unknown key 'rounds'",
        ),
        ('configfile: "c.yaml"\n' + module("config"), "c.yaml:3: unknown key 'evn'. Did you mean 'env'?"),
        ('configfile: "c.yaml"\n' + module("config['mine']"), "c.yaml:6: unknown key 'samples'"),
        ('include: SNAKEFILE\nconfigfile: "sweep.yaml"', "with `configfile:`, above the `include:`"),
        (module('"sweep.yaml"') + module('"sweep.yaml"', "conv"), "Two sweeps would share results/sweep/"),
        (module('"sweep.yaml"', more="    prefix: 'mine'\n"), "takes no prefix"),
        (module('"sweep.yaml"') + "workdir: 'elsewhere'", "`workdir:` comes too late"),
    ],
    ids=["none", "inline", "whole", "section", "late", "twice", "prefix", "workdir"],
)
def test_a_mistake_is_refused_and_nothing_runs_in_its_place(project, parent, error):
    project.write("c.yaml", "profiler: trace\nrun: ./program.sh a 1\nevn: {A: 1}\nmine:\n  run: x\n  samples: 3")
    assert error in snakemake(project, parent, status=1)
    assert project.executions() == {}


def test_a_parent_may_ask_for_one_figure_and_for_all_the_results(project):
    wanted = "rule paper:\n    input: gemm.study.targets, f'{gemm.study.results}/sweep.svg'"
    assert "results/sweep/report.html" in snakemake(project, module('"sweep.yaml"') + wanted, "-n")


def test_a_later_round_gets_the_options_of_our_rules_and_not_of_the_parents(tmp_path):
    arguments = "mine.csv --set-resources gemm_profile:runtime=30 build:runtime=5 --set-threads build=4 --forceall"
    changes = round_options(
        Invocation(arguments.split(), str(tmp_path), {"build": "gemm_build", "profile": "gemm_profile"})
    )
    assert ([*changes["set_resources"]], changes["set_threads"]) == (["profile"], {})
    assert (changes["forceall"], changes["targets"], changes["nolock"]) == (False, set(), True)
