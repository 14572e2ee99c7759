"""A task at a git revision."""

import os
from collections.abc import Collection
from pathlib import Path

from roofsweep import git
from roofsweep.errors import RunError
from roofsweep.runner.spec import Site


def check_out(site: Site) -> None:
    if site.checkout:
        commit, repository, tree = site.checkout
        try:
            git.check_out(Path(repository), commit, Path(tree))
        except ValueError as error:
            raise RunError(str(error)) from error
        Path(site.cwd).mkdir(parents=True, exist_ok=True)


def require_revision(site: Site, study: Path, named: Collection[Path], imported: Collection[Path]) -> None:
    """Python looks beside its script, and in editable installs, first. Every revision would then time today's code."""
    if not site.checkout:
        return
    _, repository, tree = map(Path, site.checkout)
    modules = {Path(os.path.normpath(path)) for path in imported if path.suffix in (".py", ".so")} - set(named)
    programs = [path for path in named if path.suffix != ".py" and os.access(path, os.X_OK)]
    if any(path.is_relative_to(tree) or path.is_relative_to(study / "builds") for path in (*modules, *programs)):
        return
    for path in sorted(path for path in modules if path.is_relative_to(repository)):
        if (tree / path.relative_to(repository)).exists():
            raise RunError(
                f"It imported {path.relative_to(repository)} from the working tree, and no module from the revision. "
                "Put the revision's code on the path, as with `env: {PYTHONPATH: .}`, and keep a script from "
                "{sweep_dir} in a folder of its own."
            )
