"""The sweep file that `quick` leaves: its text, its name, and the check that comes before it is written."""

import math
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from roofsweep.errors import SweepError
from roofsweep.files import digest
from roofsweep.store.read import DATABASE_NAME
from roofsweep.study.document import parse_document
from roofsweep.study.jobs import forced_tasks
from roofsweep.study.plan import RESULTS, Plan
from roofsweep.study.planner import make_plan
from roofsweep.study.settings import OWNER

DEFAULT_STUDY = "quick"

_BLOCKS = ("matrix", "workloads")


def sweep_text(keys: Mapping[str, Any]) -> str:
    return _with_heading("".join(f"{line}\n" for line in _lines(keys, _BLOCKS)))


def choose_file(study: str | None) -> Path:
    """quick.yaml, or the first of quick-2.yaml, quick-3.yaml and so on that can be replaced without losing any work."""
    if study is None:
        names = (DEFAULT_STUDY if number == 1 else f"{DEFAULT_STUDY}-{number}" for number in count(1))
        return next(path for name in names if not why_taken(path := Path(f"{name}.yaml")))
    path = Path(f"{study.removesuffix('.yaml')}.yaml")
    if reason := why_taken(path):
        raise SweepError(f"{reason}, and is left as it is. Choose another --study.")
    return path


def why_taken(path: Path) -> str | None:
    if os.path.lexists(path) and not _is_unedited(path):
        return f"{path} has been edited, or was not written by `quick`"
    folder = RESULTS / path.stem
    if (folder / OWNER).is_file():
        is_free = (folder / os.fsdecode((folder / OWNER).read_bytes())).resolve() == path.resolve()
    else:
        is_free = not (folder / DATABASE_NAME).exists()
    return None if is_free else f"{folder} holds another study"


def checked_plan(path: Path, text: str, again: Sequence[str]) -> Plan:
    """Plans from a draft beside `path`, so that a mistake leaves no file and replaces none."""
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=".", prefix=".quick-", suffix=".yaml") as draft:
        draft.write(f"{text}study: {_scalar(str(path.with_suffix('')))}\n")
        draft.flush()
        try:
            plan = make_plan(Path(draft.name))
        except SweepError as error:
            raise SweepError(re.sub(rf"^{re.escape(draft.name)}:\d+: ", "", str(error))) from error
    _refuse_unknown_programs(plan)
    try:
        forced_tasks(plan, again)
    except SweepError as error:
        raise SweepError(f"{error}\nIf it is a command, put --again after the commands, or before `--`.") from error
    return plan


def _refuse_unknown_programs(plan: Plan) -> None:
    """`run` cannot check this, since a program may exist only on a cluster's nodes. `quick` runs here."""
    runs = (task for task in plan.tasks.values() if task.stage == "profile")
    for program, is_built, path in {(task.argv[0], bool(task.needs), task.site.env.get("PATH")): 0 for task in runs}:
        if (is_built and "/" in program) or shutil.which(program, path=path):
            continue
        if Path(program).is_file():
            cure = (
                f"Write ./{program}" if os.access(program, os.X_OK) else "Make it executable, or name its interpreter"
            )
        else:
            cure = "Check its name and PATH"
        several = len(plan.origin.sweep.workloads) > 1
        dashes = " If it is an argument, put `--` before its command, or quotes around the whole command." * several
        raise SweepError(f"'{program}' is not a program that can be run. {cure}.{dashes}")


def _with_heading(body: str) -> str:
    return (
        "# Written by `roofsweep quick`. Edit it freely, and run it with `roofsweep run`.\n"
        f"# The next `quick` replaces this file only if it is unedited (checksum {digest(body)[:8]}).\n{body}"
    )


def _is_unedited(path: Path) -> bool:
    text = path.read_bytes().decode(errors="replace") if path.is_file() and not path.is_symlink() else ""
    return text == _with_heading(text.split("\n", 2)[-1])


def _lines(keys: Mapping[str, Any], blocks: tuple[str, ...]) -> Iterator[str]:
    """The values of `blocks` take a line for each of their keys, and so does each workload."""
    for key, value in keys.items():
        if key in blocks:
            yield f"{_scalar(key)}:"
            inner = tuple(value) if key == "workloads" and blocks is _BLOCKS else ()
            yield from (f"  {line}" for line in _lines(value, inner))
        else:
            yield f"{_scalar(key)}: {_scalar(value, '{}') if isinstance(value, str) else _inline(value)}"


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_scalar(key)}: {_inline(own)}' for key, own in value.items())}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    return "null" if value is None else _scalar(value)


def _scalar(text: str, place: str = "[{}]") -> str:
    """The text as YAML. It is quoted only where it must be, since a quoted value cannot be read as a number."""
    if re.search("[\ud800-\udfff]", text):
        raise SweepError(f"{text!a} is not UTF-8 text, which a sweep file must be. Put that command in a script.")
    with suppress(SweepError):
        if parse_document(Path(), f"key: {place.format(text)}").data in ({"key": text}, {"key": [text]}):
            return text
    return yaml.safe_dump(str(text), default_style='"', allow_unicode=True, width=math.inf).rstrip("\n")
