"""A task at a git revision: its checkout, and making sure that it does not use the working tree's code by mistake."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from roofsweep import git
from roofsweep.errors import RunError
from roofsweep.files import shell_words
from roofsweep.fingerprint.commands import Named, is_file, text_of
from roofsweep.fingerprint.digests import content_digest
from roofsweep.fingerprint.taking import Watch
from roofsweep.runner.spec import Site, Task

_FINDS_ITSELF = re.compile(r"dirname.*\$\{?0|\$\{0%|BASH_SOURCE|__file__")
_WORD = re.compile(r"[\w./+-]+")
_COMMENT = re.compile(r"(?m)(^|\s)#.*")
_MODULES = (".py", ".so")
_PACKAGE_ROOTS = (".", "src", "python")


def check_out(site: Site) -> None:
    if site.checkout:
        commit, repository, tree = site.checkout
        try:
            git.check_out(Path(repository), commit, Path(tree))
        except ValueError as error:
            raise RunError(str(error)) from error
        Path(site.cwd).mkdir(parents=True, exist_ok=True)


def require_built_revision(task: Task, watched: Watch, study: Path, read: Collection[Path]) -> None:
    """A compiler looks for a header beside the source first."""
    if task.site.checkout:
        todays, read = _Todays(task, watched, study), _plain(read)
        # A relative name in a compiler's list is sought from every folder that the build names.
        doubtful = _plain(
            folder / os.path.relpath(path, task.site.cwd)
            for folder in filter(todays.has, _plain(watched.named.folders))
            for path in read
            if path.is_relative_to(todays.tree)
        )
        todays.refuse_others(read - doubtful | set(todays.beside_scripts(watched.named.files)))


def require_revision(task: Task, watched: Watch, study: Path, imported: Collection[Path]) -> None:
    """Python looks beside its script, and in editable installs, first. Every revision would time the same code."""
    if not task.site.checkout:
        return
    todays, named = _Todays(task, watched, study), watched.named
    modules = _plain(path for path in imported if path.suffix in _MODULES) - _plain(named.files)
    has_harness = any(path.suffix == ".py" and todays.has(path) for path in _plain(named.files))
    if not any(map(todays.is_revisions, (*modules, *_programs(named)))):
        for path in todays.unasked(modules):
            if has_harness or todays.counterparts(path):
                raise todays.error(path, "and no module from the revision")
    beside = todays.beside_scripts([*named.files, *modules])
    _refuse_installed(modules, todays.tree)
    todays.refuse_others({*modules, *_plain(watched.libraries()), *beside})


def _refuse_installed(modules: Collection[Path], tree: Path) -> None:
    """An installed copy of the project is one version, whichever commit is checked out."""
    for path in sorted(modules):
        if (name := str(path).partition("-packages/")[2]) and "/" in name and not path.is_relative_to(tree.parents[1]):
            for root in _PACKAGE_ROOTS:
                if is_file(own := tree / root / name) and content_digest(own) != content_digest(path):
                    raise RunError(
                        f"It imported the installed {name}, but the revision has a different version. Put the "
                        f"revision's code on the path, as with `env: {{PYTHONPATH: {root}}}`."
                    )


class _Todays:
    """The working tree's files. A task may use only those that its command or its `sources` name."""

    def __init__(self, task: Task, watched: Watch, study: Path) -> None:
        assert task.site.checkout
        _, self._repository, self.tree = map(Path, task.site.checkout)
        self._watched, self._study, self._build = watched, study, study / "builds" / str(task.build)
        scripts = shell_words(f"{task.script or ''}\n{task.site.setup or ''}")
        words = [*task.launcher, *task.argv, *scripts, *task.site.env.values()]
        self._asked = _plain(Path(part) for word in words for part in (word, *re.split(r"[=:\s]", word)))

    def has(self, path: Path) -> bool:
        is_installed = "-packages/" in str(path)
        return path.is_relative_to(self._repository) and not path.is_relative_to(self._study) and not is_installed

    def is_revisions(self, path: Path) -> bool:
        return path.is_relative_to(self.tree) or path.is_relative_to(self._study / "builds")

    def unasked(self, paths: Collection[Path]) -> list[Path]:
        return sorted(
            path for path in paths if self.has(path) and path not in self._asked and self._watched.is_input(path)
        )

    def counterparts(self, path: Path) -> list[Path]:
        return list(filter(is_file, (self.tree / path.relative_to(self._repository), self._build / path.name)))

    def beside_scripts(self, files: Collection[Path]) -> Iterator[Path]:
        """The files that the working tree's scripts name, for scripts that look up their own folder."""
        for script in filter(self.has, _plain(files)):
            if _FINDS_ITSELF.search(text := _COMMENT.sub(" ", text_of(script))):
                near = _plain(script.parent / word.lstrip("/") for word in _WORD.findall(text))
                yield from filter(is_file, near - {script})

    def refuse_others(self, used: Collection[Path]) -> None:
        for path in self.unasked(used):
            if (own := self.counterparts(path)) and content_digest(path) not in map(content_digest, own):
                raise self.error(path, "but the revision has a different version")

    def error(self, path: Path, but: str) -> RunError:
        cure = "`env: {PYTHONPATH: .}`" if path.suffix in _MODULES else "a relative path or `-I.`"
        return RunError(
            f"It takes {path.relative_to(self._repository)} from the working tree, {but}. Keep the harness from "
            f"{{sweep_dir}} in a folder of its own, and point it to the revision's code, as with {cure}. If you "
            "do want the working tree's file, list it in `sources` from {sweep_dir}."
        )


def _programs(named: Named) -> list[Path]:
    return [path for path in named.files if path.suffix != ".py" and os.access(path, os.X_OK)]


def _plain(paths: Iterable[Path]) -> set[Path]:
    return {Path(os.path.normpath(path)) for path in paths}
