"""What is kept in a study's .work/kept/, so that a rerun does not make it again.

Each thing is found by a digest of all that it was made from. Whatever is missing, damaged, or from other code is
simply made again.
"""

import hashlib
import json
import os
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas
import scipy

from roofsweep.analysis.cache import per_study, remember
from roofsweep.analysis.compare.baselines import all_pairs, steps
from roofsweep.analysis.compare.changes import Change, Comparison
from roofsweep.analysis.compare.commits import line_of
from roofsweep.analysis.compare.comparing import compare_pair
from roofsweep.analysis.compare.doubts import Doubt
from roofsweep.analysis.compare.ranking import was_dropped
from roofsweep.files import digest, replacing, slug
from roofsweep.store.digests import variant_digest
from roofsweep.store.read import Study
from roofsweep.version import code_digest

FOLDER = Path(".work", "kept")

_COMPARISONS = "comparisons"
_LEAST_CHANGE = 0.01
_SEAL_BYTES = hashlib.sha256().digest_size


def inputs_of(study: Study, *variants: str) -> list[str]:
    """Digests of everything that can affect a view of these variants alone, or a comparison among them."""
    return [_settings(study), *(_inputs(study, name) for name in variants)]


@per_study
def _settings(study: Study) -> str:
    """The warnings and the search's extent are about the study as a whole, and change as it grows."""
    return digest(replace(study.settings, warnings=(), search=None).as_json())


@per_study
def _inputs(study: Study, variant: str) -> str:
    """Other variants bear on it in two ways: it may be in a git range with them, or have lost a race to them."""
    return digest([variant_digest(study, variant), line_of(study).get(variant), was_dropped(study, variant)])


class Shelf:
    """JSON values, each under the inputs that it was made from. `used` holds those that were found or put."""

    def __init__(self, earlier: dict[str, Any] | None = None) -> None:
        self._earlier = earlier or {}
        self.used: dict[str, Any] = {}

    @property
    def has_changed(self) -> bool:
        """A few values are quicker to make again than all are to save."""
        return len(self.used.keys() ^ self._earlier.keys()) >= _LEAST_CHANGE * len(self.used)

    def get(self, inputs: object, make: Callable[[], Any], may_keep: Callable[[], bool] = lambda: True) -> Any:
        """`may_keep` is asked after `make` has been called."""
        key = digest(inputs)
        value = self._earlier[key] if key in self._earlier else make()
        if may_keep():
            self.used[key] = value
        return value


@contextmanager
def shelf_for(study: Study, name: str) -> Iterator[Shelf]:
    """Only what the block uses is kept for the next time, so a shelf does not grow from run to run."""
    stored = _read(study, name, None)
    shelf = Shelf(json.loads(zlib.decompress(stored)) if stored else None)
    yield shelf
    if shelf.has_changed:
        _write(study, name, None, zlib.compress(json.dumps(shelf.used).encode(), 1))


def load_comparisons(study: Study) -> None:
    """Compares each variant with its baseline, or recalls the result, so that `compare_pair` has it at hand."""
    with shelf_for(study, _COMPARISONS) as shelf:
        for pair in dict.fromkeys((*all_pairs(study), *steps(study))):
            _load_comparison(study, shelf, *pair)
        for pair in all_pairs(study) if study.settings.compare.gate else ():
            _load_comparison(study, shelf, *pair, with_causes=False, gated=True)  # as the gate asks for it


def _load_comparison(study: Study, shelf: Shelf, baseline: str, target: str, **options: bool) -> None:
    inputs = [inputs_of(study, baseline, target), options]
    total, kernels, faults, doubt = shelf.get(inputs, lambda: compare_pair(study, baseline, target, **options))
    found = Comparison(_change(total), list(map(_change, kernels)), faults, doubt and Doubt(*doubt))
    remember(found, compare_pair, study, baseline, target, **options)


def _change(stored: Iterable[Any]) -> Change:
    return Change._make([tuple(value) if type(value) is list else value for value in stored])


def restore_file(study: Study, path: Path, inputs: object) -> bool:
    """Writes `path`, which is in the study's folder, if a copy that was made from these inputs is kept."""
    content = _read(study, _name_of(study, path), inputs)
    if content is not None:
        with replacing(path) as temporary:
            temporary.write_bytes(content)
    return content is not None


def keep_file(study: Study, path: Path, inputs: object) -> None:
    """Keeps a copy of `path`, replacing any earlier one."""
    _write(study, _name_of(study, path), inputs, path.read_bytes())


def forget_all_but(study: Study, paths: Iterable[Path]) -> None:
    wanted = {_COMPARISONS, *(_name_of(study, path) for path in paths)}
    for file in (study.path.parent / FOLDER).glob("*"):
        if file.name not in wanted:
            with suppress(OSError):
                file.unlink()


def _name_of(study: Study, path: Path) -> str:
    return slug("-".join(Path(os.path.relpath(path.resolve(), study.path.parent.resolve())).parts))


def _read(study: Study, name: str, inputs: object) -> bytes | None:
    try:
        with (study.path.parent / FOLDER / name).open("rb") as file:
            seal, content = file.read(_SEAL_BYTES), file.read()
    except OSError:
        return None
    return content if seal == _seal(name, inputs, content) else None


def _write(study: Study, name: str, inputs: object, content: bytes) -> None:
    """The results do not depend on it, so a full disk is not an error here."""
    with suppress(OSError), replacing(study.path.parent / FOLDER / name) as temporary, temporary.open("wb") as file:
        file.writelines((_seal(name, inputs, content), content))


def _seal(name: str, inputs: object, content: bytes) -> bytes:
    """One hash shows that the content is whole, and that this code made it from these inputs."""
    seal = hashlib.sha256(json.dumps([_code(), name, inputs]).encode())
    seal.update(content)
    return seal.digest()


def _code() -> list[str]:
    return [code_digest(), sys.version, pandas.__version__, scipy.__version__]
