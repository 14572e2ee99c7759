"""Asking git, and copying commits out of a repository, which is only ever read. Failures raise ValueError."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

_SUBMODULE_MODE = "160000"
# A git hook sets these, and they would point our commands at the user's repository.
_REPOSITORY_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")


class Commit(NamedTuple):
    """`date` is when it was committed, in ISO form."""

    hash: str
    short: str
    date: str
    subject: str


def repository_of(folder: Path) -> Path:
    try:
        return Path(_git(folder, "rev-parse", "--show-toplevel"))
    except ValueError as error:
        raise ValueError(
            f"{folder} is not in a usable git repository ({error}). Move the sweep file into one."
        ) from error


def resolve(repository: Path, revision: str) -> str:
    try:
        return _git(repository, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    except ValueError as error:
        raise ValueError(
            f"'{revision}' is not a commit in {repository}. Check the spelling, or fetch it: a CI clone often holds "
            "one commit, and knows branches only as origin/NAME."
        ) from error


def commits_between(repository: Path, start: str, end: str) -> list[Commit]:
    """The first-parent line up to `end`, oldest first. It begins with the last commit of that line that `start` has."""
    first, last = resolve(repository, start), resolve(repository, end)
    count = int(_git(repository, "rev-list", "--first-parent", "--count", f"{first}..{last}"))
    if not count:
        raise ValueError(f"'{end}' has no commit that '{start}' lacks. Name the older one first.")
    form = ("--no-show-signature", "-z", "--format=%H %h %cI %s")
    lines = _git(repository, "log", "--first-parent", f"--max-count={count + 1}", *form, last).split("\0")
    return [Commit(*line.encode(errors="replace").decode().split(" ", 3)) for line in reversed(lines) if line]


def head_of(folder: Path) -> tuple[str | None, bool | None]:
    """The commit of the working tree there, and whether a tracked file differs from it. None outside git."""
    try:
        commit = _git(folder, "rev-parse", "--verify", "HEAD")
        return commit, bool(_git(folder, "--no-optional-locks", "status", "--porcelain", "--untracked-files=no"))
    except ValueError:
        return None, None


def lacking(repository: Path, wanted: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    """The (commit, path) pairs in which the commit has no such file."""
    questions = "".join(f"{commit}:{path}\n" for commit, path in wanted)
    answers = _git(repository, "cat-file", "--batch-check", asked=questions).splitlines()
    return [pair for pair, answer in zip(wanted, answers, strict=False) if answer.endswith(" missing")]


def files_of(repository: Path, commit: str) -> dict[str, str]:
    """Each path's mode, kind and hash. A submodule is one entry."""
    entries = (entry.partition("\t") for entry in _git(repository, "ls-tree", "-r", "-z", commit).split("\0"))
    return {path: facts for facts, _, path in entries if path}


def check_out(repository: Path, commit: str, target: Path) -> None:
    """Several processes may do this at once, since the finished tree is renamed into place."""
    if target.is_dir():
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    unfinished = Path(tempfile.mkdtemp(prefix=".", dir=target.parent))
    try:
        _copy_commit(repository, commit, unfinished / "tree")
        (unfinished / "tree").rename(target)
    except (OSError, ValueError) as error:
        if not target.is_dir():
            raise ValueError(f"{commit[:7]} could not be checked out ({error}). Fix that, and run again.") from error
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)


def _copy_commit(repository: Path, commit: str, target: Path) -> None:
    target.mkdir(exist_ok=True)
    _git(target, "init", "--quiet", "--template=")
    _git(target, "-c", "protocol.version=2", "fetch", "--quiet", "--depth=1", str(repository), commit)
    _git(target, "-c", f"core.hooksPath={os.devnull}", "checkout", "--quiet", "--detach", commit)
    # Submodules come from the user's own copies, so no network is needed.
    for path, facts in files_of(target, commit).items():
        if facts.startswith(_SUBMODULE_MODE) and (repository / path / ".git").exists():
            _copy_commit(repository / path, facts.split()[2], target / path)


def _git(folder: Path, *arguments: str, asked: str = "") -> str:
    env = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, env=env, input=os.fsencode(asked), capture_output=True)
    except FileNotFoundError as error:
        raise ValueError("git is not installed") from error
    if done.returncode:
        raise ValueError(" ".join(done.stderr.decode(errors="replace").split()))
    return os.fsdecode(done.stdout).rstrip("\n")
