"""`git: A..B`: a variant for each commit. Commits that come to the same program share its runs."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from roofsweep import git
from roofsweep.files import digest, read_json
from roofsweep.fingerprint.commands import Named
from roofsweep.fingerprint.digests import content_digest
from roofsweep.fingerprint.libraries import is_binary, linked_libraries
from roofsweep.fingerprint.places import Places
from roofsweep.fingerprint.record import Fingerprint, Parts
from roofsweep.runner.spec import BUILT_NAME, Site
from roofsweep.study.checkout import Checkout
from roofsweep.study.matrix import Axis, Value
from roofsweep.study.sweep import Workload
from roofsweep.study.template import fill_text
from roofsweep.units import counted

PARAMETER = "commit"


class Range(NamedTuple):
    """`commits` are by their short hashes, oldest first."""

    repository: Path
    commits: dict[str, git.Commit]

    @property
    def axis(self) -> Axis:
        return Axis((PARAMETER,), [(Value(short, short, short),) for short in self.commits])


def range_of(workload: Workload) -> Range | None:
    if workload.commits:
        repository = git.repository_of(workload.document.path.resolve().parent)
        return Range(repository, {commit.short: commit for commit in workload.commits})
    if ".." not in (workload.keys.git or ""):
        return None
    with workload.at("git"):
        start, _, end = fill_text(str(workload.keys.git), {}).partition("..")
        if not start or end.startswith("."):
            raise ValueError("a range is written with two dots, the older revision first: main~20..main.")
        repository = git.repository_of(workload.document.path.resolve().parent)
        commits = git.commits_between(repository, start.strip(), end.strip() or "HEAD")
    return Range(repository, {commit.short: commit for commit in commits})


class BuiltCommit:
    """One commit's tree and what one build made of it. `is_known` once both are there."""

    def __init__(self, checkout: Checkout, build: Path, places: Places) -> None:
        self._checkout, self._places = checkout, places
        try:
            self._build = Fingerprint.within(read_json(build / BUILT_NAME)) if checkout.folder.is_dir() else None
        except (OSError, ValueError):
            self._build = None
        self.is_known = self._build is not None

    def program(self, words: Sequence[str], site: Site, sources: Sequence[Path]) -> str:
        """A hash of all that the commit gives to a command. What only went into the build counts by what came out."""
        assert self._build is not None
        env = {**os.environ, **{name: value for name, value in site.env.items() if "\0" not in value}}
        named = Named(self._checkout.folder, env, is_build=False)
        named.add_words(words)
        named.add_script(site.setup or "")
        named.add_paths(site.env.values())
        programs = [path for path in named.files if self._is_own(path) and is_binary(path)]
        files = {*named.files, *linked_libraries(programs, self._checkout.folder, env)}
        files |= {path for path in sources if self._places.name(path) not in self._compiled}
        if any(path.name.startswith("python") or path.suffix == ".py" for path in named.files):
            # What it imports is known only once it has run.
            files |= {path for pattern in ("*.py", "*.so") for path in self._checkout.tree.rglob(pattern)}
        tree = self._checkout.tree
        own = {
            os.path.relpath(path, tree): content_digest(path) for path in files if self._is_own(path) and path.is_file()
        }
        return digest([self._build.built, own])

    @cached_property
    def _compiled(self) -> set[str]:
        parts = map(Parts(self._places.study).get, self._build.parts if self._build else ())
        return {name for part in parts if part for name in part.facts}

    def _is_own(self, path: Path) -> bool:
        return Path(os.path.normpath(path)).is_relative_to(self._checkout.tree)


def lacking_scripts(scripts: Mapping[Checkout, Sequence[Path]]) -> Iterator[str]:
    """Warnings. `scripts` are those of the working tree that a revision's commands would look for in their checkout."""
    wanted = [
        (checkout.commit, os.path.relpath(script, checkout.repository.resolve()))
        for checkout, own in scripts.items()
        for script in own
    ]
    without = defaultdict(list)
    inside = [(commit, path) for commit, path in dict.fromkeys(wanted) if not path.startswith("..")]
    for commit, path in git.lacking(next(iter(scripts)).repository, inside) if inside else ():
        without[path].append(commit[:7])
    for path, commits in without.items():
        where = (
            commits[0] if len(commits) == 1 else f"{counted(len(commits), 'commit')} ({commits[0]} to {commits[-1]})"
        )
        yield f"{path} is missing from {where}. To use today's with every revision, write it from {{sweep_dir}}."
