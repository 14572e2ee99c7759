"""What an import is given: paths or globs, each with or without a name for its variant."""

import glob
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from roofsweep.errors import StudyError, suggest
from roofsweep.files import with_home
from roofsweep.selection import Selection

Paths = Path | str | Sequence[Path | str]


class Input(NamedTuple):
    path: Path
    name: str | None = None


def read_argument(argument: str) -> list[Input]:
    """`PATH` or `NAME=PATH`. Both may hold `=`: the split is where the rest exists. No shell expands a glob there."""
    splits = [(argument[:at], argument[at + 1 :]) for at, letter in enumerate(argument) if letter == "="]
    readings = [Input(with_home(argument)), *(Input(with_home(path), name) for name, path in splits if path)]
    return _first_that_exists(readings)


def _first_that_exists(readings: Sequence[Input]) -> list[Input]:
    """Tries each reading as a path, then as a glob. If none matches, returns the last, which is refused later."""
    if literal := next((reading for reading in readings if reading.path.exists()), None):
        return [literal]
    return next(filter(None, map(_globbed, readings)), [readings[-1]])


def read_paths(given: Paths | Mapping[str, Paths]) -> list[Input]:
    """Arguments as on the command line, or a mapping of names to paths."""
    found = []
    for name, own in given.items() if isinstance(given, Mapping) else [(None, given)]:
        for path in [own] if isinstance(own, Path | str) else own:
            found += _first_that_exists([Input(with_home(str(path)), name)]) if name else read_argument(str(path))
    if not found:
        raise StudyError("there is nothing to import. Give at least one path.")
    return found


def read_selection(kernels: Mapping[str, Any]) -> Selection:
    """Checks `kernels` by the same rules as in a sweep file."""
    from pydantic import ValidationError

    from roofsweep.study.schema import KernelKeys

    if unknown := kernels.keys() - KernelKeys.model_fields.keys():
        raise StudyError(f"`kernels` has no key '{min(unknown)}'. {suggest(min(unknown), KernelKeys.model_fields)}")
    try:
        return Selection(**KernelKeys(**kernels).model_dump(exclude_none=True))
    except ValidationError as error:
        first = error.errors()[0]
        raise StudyError(f"`{': '.join(['kernels', *map(str, first['loc'])])}` is wrong. {first['msg']}.") from error


def _globbed(given: Input) -> list[Input]:
    found = glob.glob(str(given.path), recursive=True)  # noqa: PTH207 (Path.glob takes no absolute pattern)
    return [Input(Path(path), given.name) for path in sorted(found, key=_naturally)]


def _naturally(path: str) -> list[int | str]:
    """Puts run2 before run10."""
    return [int(piece) if at % 2 else piece for at, piece in enumerate(re.split(r"([0-9]+)", path))]
