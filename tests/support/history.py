"""A real git history of a small C program, in a `project`: one commit slows it down, and one does not build."""

from typing import NamedTuple

from tests.support.needs import program

SWEEP = """
profiler: trace
sources: [kernel.c]
build: cc -O1 kernel.c -o {build_dir}/kernel
run: "{build_dir}/kernel"
repeats: 3
"""
CULPRIT = "Raise the iteration count"
STORY = ("comment", "edit", "comment", "broken", "edit", "comment", "slower", "comment", "edit", "comment")
"""What each commit after the first does. `edit` makes another program of the same speed, which also mends a `broken`
one; `slower` and `faster` change its time by 35%, and `comment` keeps the very same program."""

_SUBJECTS = {
    "first": "Add the kernel",
    "comment": "Reword a comment",
    "edit": "Tidy the kernel",
    "broken": "Begin a rewrite",
    "slower": CULPRIT,
    "faster": "Lower the iteration count",
}
_FACTORS = {"slower": 1.35, "faster": 1 / 1.35}
# It logs its edition as `v3`, and takes `iterations` times its argument (default 1) microseconds, give or take 0.06%.
_SOURCE = """
/* Draft %(draft)d. */
#include <stdio.h>
#include <stdlib.h>

int main(int count, char **words) {
    FILE *log = fopen(getenv("EXECUTIONS"), "a"), *trace = fopen(getenv("ROOFSWEEP_TRACE"), "w");
    fprintf(log, "v%(edition)d -\\n");
    double microseconds = %(iterations)d * (count > 1 ? atof(words[1]) : 1) * (1 + ftell(log) %% 7 / 1e4);
    fprintf(trace, "{\\"traceEvents\\": [{\\"ph\\": \\"X\\", \\"cat\\": \\"kernel\\", \\"name\\": \\"work\\", ");
    fprintf(trace, "\\"ts\\": 0, \\"dur\\": %%.3f}]}", microseconds);
    return %(ending)s
}
"""


class Commit(NamedTuple):
    """`program` is the name under which `project.executions()` counts its runs."""

    hash: str
    kind: str
    subject: str
    program: str
    microseconds: int


def make_history(project, story=STORY, sweep=SWEEP):
    """The commits of `main`, oldest first and a day apart. The sweep file is not committed, and git ignores it."""
    program("cc")
    project.write("sweep.yaml", sweep)
    project.write(".gitignore", "results/\n.snakemake/\nsweep.yaml\n")
    project.git("init", "--initial-branch=main")
    commits, edition, iterations, is_broken = [], 0, 1000, False
    for draft, kind in enumerate(("first", *story)):
        if kind != "comment":
            edition, is_broken = draft, kind == "broken"
            iterations = round(iterations * _FACTORS.get(kind, 1))
        facts = {"draft": draft, "edition": edition, "iterations": iterations, "ending": "" if is_broken else "0;"}
        project.write("kernel.c", _SOURCE % facts)
        if not draft:
            project.git("add", ".")
        day = f"--date=@{1_767_268_800 + 86_400 * draft} +0000"
        project.git("commit", "--all", day, f"--message={_SUBJECTS[kind]}")
        commits.append(Commit(project.git("rev-parse", "HEAD"), kind, _SUBJECTS[kind], f"v{edition}", iterations))
    return commits


def culprit(commits):
    return next(commit for commit in commits if commit.subject == CULPRIT)
