"""`git: A..B`: a variant for each commit. Commits that come to the same program share its runs."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from roofsweep import git
from roofsweep.files import digest, read_json
from roofsweep.fingerprint.checking import unwatched_matcher
from roofsweep.fingerprint.commands import Named
from roofsweep.runner.spec import BUILT_NAME, Site, without_late
from roofsweep.study.checkout import Checkout
from roofsweep.study.matrix import Axis, Value
from roofsweep.study.pairs import COMMIT
from roofsweep.study.sweep import Workload
from roofsweep.study.template import fill_text
from roofsweep.units import counted

_FOR_PEOPLE = re.compile(r"(.*/)?([^/]*\.(md|rst)|LICENSE|README|\.gitignore|\.gitlab-ci\.yml|\.github/.*)")


class Range(NamedTuple):
    """`commits` are by their short hashes, oldest first."""

    repository: Path
    commits: dict[str, git.Commit]

    @property
    def axis(self) -> Axis:
        return Axis((COMMIT,), [(Value(short, short, short),) for short in self.commits])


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

    def __init__(self, checkout: Checkout, build: Path) -> None:
        self._checkout = checkout
        try:
            self._mark = read_json(build / BUILT_NAME) if checkout.folder.is_dir() else {}
        except (OSError, ValueError):
            self._mark = {}
        self.is_known = "outputs" in self._mark

    def program(self, words: Sequence[str], site: Site, sources: Sequence[Path]) -> str:
        """A hash of all that the commit may give to a command.

        What a program opens is not known, so a file counts unless it is known to be unused. Runs' outputs do not count.
        """
        env = {**os.environ, **without_late(site.env)}
        # Only the commit's files matter here, and looking each word of a script up on PATH is slow.
        named = Named(self._checkout.folder, env | {"PATH": ""}, is_build=False)
        named.add_words(words)
        named.add_script(site.setup or "")
        named.add_paths(site.env.values())
        given, listed = ({os.path.relpath(path, self._checkout.tree) for path in own} for own in (named.files, sources))
        used_up = set(self._mark.get("used_up", ()))
        if used_up and not (self._mark["outputs"] or self._mark.get("in_tree")):
            raise ValueError(
                "the build left no program in its checkout or in {build_dir}, so the same program would be timed for "
                "every commit. Build into {build_dir}, and run from there."
            )
        own = {
            name: facts
            for name, facts in _watched_files(self._checkout).items()
            if name in given or (name not in used_up and (name in listed or not _FOR_PEOPLE.fullmatch(name)))
        }
        return digest([self._mark["outputs"], self._mark.get("in_tree"), own])


@lru_cache(maxsize=512)
def _watched_files(checkout: Checkout) -> dict[str, str]:
    files, home = git.files_of(checkout.repository, checkout.commit), checkout.folder.relative_to(checkout.tree)
    is_unwatched = unwatched_matcher(checkout.unwatched)
    return {name: facts for name, facts in files.items() if not is_unwatched(os.path.relpath(f"/{name}", f"/{home}"))}


def lacking_scripts(scripts: Mapping[Checkout, Sequence[Path]]) -> Iterator[str]:
    """Warns of `scripts` in the working tree that a revision's commands would not find in their checkout."""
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
        yield f"{path} is missing from {where}. To use the working tree's copy, start its path with {{sweep_dir}}."


def unmeasured_edits(todays: Mapping[Checkout, Collection[str]]) -> Iterator[str]:
    """Warns of files that change along a range but come from the working tree, so every commit times the same one."""
    versions = defaultdict(set)
    for checkout, names in todays.items():
        for name in names:
            path = os.path.relpath(checkout.folder / name, checkout.tree)
            if version := _watched_files(checkout).get(path):
                versions[path].add(version)
    for path in sorted(path for path, own in versions.items() if len(own) > 1):
        yield (
            f"{path} changes along the range, but every commit gets the working tree's copy from {{sweep_dir}}, so "
            "those changes are not measured. If they should be, use a relative path. If not, list it under `unwatched`."
        )
