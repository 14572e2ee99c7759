"""Where a git revision is built and run. Failures raise ValueError."""

from pathlib import Path
from typing import NamedTuple

from roofsweep import git


class Checkout(NamedTuple):
    """`folder` is the sweep file's folder as that commit has it. A job checks out a commit that `is_of_range`."""

    commit: str
    folder: Path
    repository: Path
    tree: Path
    is_of_range: bool = False
    unwatched: tuple[str, ...] = ()

    @classmethod
    def of(cls, commit: str, home: Path, repository: Path, study: Path) -> "Checkout":
        tree = study / tree_name(commit)
        return cls(commit, tree / home.relative_to(repository.resolve()), repository, tree)

    def has_own(self, path: Path) -> bool:
        """Whether `path` is the working tree's copy of a file that this commit has too."""
        return path.is_relative_to(self.repository) and (self.tree / path.relative_to(self.repository)).exists()


def tree_name(commit: str) -> str:
    return f"checkouts/{commit[:16]}"


def check_out(revision: str, home: Path, study: Path) -> Checkout:
    """Checks out while planning, since the files of a single revision are part of its identities."""
    repository = git.repository_of(home)
    checkout = Checkout.of(git.resolve(repository, revision), home, repository, study)
    git.check_out(repository, checkout.commit, checkout.tree)
    checkout.folder.mkdir(parents=True, exist_ok=True)
    return checkout
