"""A user's folder with a sweep file and a program that counts its executions."""

import os
import shutil
import signal
import subprocess
import sys
import textwrap
import time
from collections import Counter
from contextlib import chdir
from pathlib import Path

from roofsweep.driver import steps
from roofsweep.driver.preparation import Preparation
from roofsweep.driver.rounds import finish_rounds
from roofsweep.store.read import Study
from roofsweep.study.planner import make_plan
from tests.support import warm
from tests.support.needs import program

PROGRAM = Path(__file__).with_name("program.sh")
DATABASE = "results/sweep/study.db"
NOISE = 'set -- "$1" $(($2 * (75 + $(wc -l <"$EXECUTIONS") * 37 % 53) / 100))'
"""For a NAME.do file: it makes that program's runs differ by about 15%, and alike in every test."""
SIZES = """
profiler: trace
run: ./program.sh {name} 1000
matrix: {name: [a, b]}
repeats: 2
"""


class Project:
    def __init__(self, folder, sweep=SIZES):
        self.folder = folder
        self.log = Path(os.environ["EXECUTIONS"])
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(PROGRAM, folder)
        self.write("sweep.yaml", sweep)
        self._counted = 0

    @property
    def results(self):
        return self.folder / "results" / "sweep"

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(textwrap.dedent(text).lstrip("\n"))

    def edit(self, old, new, name="sweep.yaml"):
        text = (self.folder / name).read_text()
        assert old in text
        (self.folder / name).write_text(text.replace(old, new))

    def lines(self):
        return self.log.read_text().splitlines() if self.log.exists() else []

    def order(self):
        """The names that were executed since this was last asked."""
        new = self.lines()[self._counted :]
        self._counted += len(new)
        return [line.split()[0] for line in new]

    def executions(self):
        return dict(Counter(self.order()))

    def plan(self):
        return make_plan(self.folder / "sweep.yaml", results=self.folder / "results")

    def prepare(self, again=()):
        preparation = Preparation(self.plan(), again)
        preparation.start()
        return preparation

    def start_job(self, preparation, job, **options):
        return subprocess.Popen([sys.executable, "-m", *runner(preparation, job)], **options)

    def merge(self, preparation):
        with chdir(self.folder):
            steps.read_runs(preparation.attempt, 1)
            steps.merge_runs(preparation.attempt)
        return Study(self.results)

    def measure(self, again=()):
        """The workflow's jobs in order, without the seconds that Snakemake takes to start."""
        preparation = self.prepare(again)
        run_jobs(preparation)
        self.news = preparation.attempt.news()
        return self.merge(preparation)

    def start(self, *arguments, **options):
        """Takes Popen's options, and `cold`: see warm.py."""
        return warm.start("roofsweep", *arguments, cwd=self.folder, **options)

    def roofsweep(self, *arguments, status=0, cold=False):
        return finished(self.start(*arguments, cold=cold), status)

    def run(self, *arguments, status=0, cold=False):
        """The real workflow, as far as the database."""
        return self.roofsweep("run", "sweep.yaml", DATABASE, *arguments, status=status, cold=cold)

    def query(self, sql):
        with Study(self.results) as study:
            return study.db.execute(sql).fetchall()

    def git(self, *arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        done = subprocess.run([program("git"), *identity, *arguments], cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()


def runner(preparation, job):
    spec = preparation.attempt.folder / "specs" / f"{job.name}.json"
    return "roofsweep.runner", spec, spec.with_suffix(".done")


def run_jobs(preparation):
    """Those of every round."""

    def run(jobs):
        for job in jobs:
            assert warm.start(*runner(preparation, job), cwd=".", stdout=None, stderr=None).wait() == 0

    run(preparation.jobs)
    if preparation.attempt.origin_file.exists():
        finish_rounds(preparation.attempt, run)


def finished(process, status=0):
    out, err = process.communicate(timeout=280)
    assert process.returncode == status, f"{out}\n{err}"
    assert "Traceback" not in err
    return subprocess.CompletedProcess(process.args, process.returncode, out, err)


def interruptible():
    """A shell ignores Ctrl-C in what it starts in the background, as these tests may be."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False
