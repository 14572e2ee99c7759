"""Finding the sweep in Snakemake's configuration: a sweep file, or the keys that a parent workflow gives."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from snakemake.common.configfile import load_configfile
from snakemake.logging import logger

from roofsweep.errors import SweepError
from roofsweep.study.document import Document, Place, parse_document, read_document
from roofsweep.study.schema import SweepKeys
from roofsweep.version import SNAKEFILE

_SECTION_KEY = "roofsweep"
_FILE_KEY = "sweep_file"
# A sweep has one of these, to say what is measured.
_SUBJECT_KEYS = ("run", "call", "report", "workloads", _FILE_KEY)
_OUR_KEYS = (*SweepKeys.model_fields, _FILE_KEY, _SECTION_KEY)


class _Reading(NamedTuple):
    """One value of a config file: as Snakemake has it, and as it is written. Snakemake turns `1.10` into 1.1."""

    guessed: Any
    written: Any


def configured_sweep(workflow: Any) -> Document:
    """The sweep for the Snakefile that Snakemake is reading now."""
    if not has_parent(workflow):
        return _from_command_line(workflow)
    # Snakemake hands a module with no `config:` nothing.
    given = workflow.config if workflow.modifier.skip_configfile else _parents_config(workflow)
    if isinstance(given, Mapping) and _SECTION_KEY in given:
        given = given[_SECTION_KEY]
    return read_document(Path(given)) if isinstance(given, str | Path) else _from_keys(workflow, given)


def module_name(workflow: Any) -> str | None:
    return None if workflow.modifier.is_main_snakefile() else str(workflow.modifier.namespace)


def has_parent(workflow: Any) -> bool:
    """Whether a Snakefile of the user's uses, includes or configures ours. A checkout has a second one at its top."""
    own = _snakefiles(workflow)[-1]
    is_ours = _snakefiles(workflow)[0] in (own, own.parent.parent / "Snakefile")
    return bool(module_name(workflow)) or not is_ours or is_configured_by_snakefile(workflow)


def is_configured_by_snakefile(workflow: Any) -> bool:
    settings = workflow.config_settings
    return bool(workflow.configfiles != settings.configfiles or workflow.config != settings.overwrite_config)


def _from_command_line(workflow: Any) -> Document:
    """In a checkout, the CPU study is the default."""
    files, demo = workflow.overwrite_configfiles, SNAKEFILE.parents[1] / "config" / "cpu.yaml"
    overrides = {key: _from_python(value) for key, value in workflow.config_settings.config.items() if key != "again"}
    if len(files) > 1:
        raise SweepError("--configfile takes one sweep file. Put `--` before targets.")
    if not files and (overrides.keys() & {*_SUBJECT_KEYS} or not demo.exists()):
        raise SweepError("There is no sweep file. Name one: snakemake --configfile sweep.yaml")
    return replace(read_document(files[0] if files else demo), overrides=overrides)


def _from_keys(workflow: Any, given: Any) -> Document:
    module = module_name(workflow)
    snakefile = _snakefiles(workflow)[-2:][0]
    where = f"{snakefile}: the config of the module '{module}'" if module else f"{snakefile}: the workflow's config"
    if not isinstance(given, Mapping) or not given:
        cure = "as its `config:`" if module else "with `configfile:`, above the `include:`"
        raise SweepError(f"{where} holds no sweep. Give a sweep file or its keys {cure}.")
    place = _place_of(given, _parents_config(workflow))
    files = list(_files_holding(workflow, place)) if place is not None else []
    readings = [_Reading(guessed, document.data) for document, guessed in files]
    origin = next((document for document, guessed in files if guessed.keys() & {*_SUBJECT_KEYS}), None)
    document = origin or Document(snakefile, where=where)
    if place or not origin:
        document.name = module or "sweep"
    document.data = _as_written(_sweep_keys(workflow, given, document), readings)
    if not origin:
        document.lines = dict.fromkeys(_places_in(document.data), 0)
    if _FILE_KEY not in document.data:
        return document
    if not isinstance(path := document.data.pop(_FILE_KEY), str):
        raise document.error((_FILE_KEY,), f"{_FILE_KEY}: this should be the path of a sweep file.")
    return replace(read_document(Path(path)), overrides=document.data)


def _sweep_keys(workflow: Any, given: Mapping[Any, Any], document: Document) -> dict[str, Any]:
    """The given keys, without the parent's own top-level keys. Any other unknown key is refused later."""
    parents = _parents_config(workflow)
    theirs = [key for key in given if key not in _OUR_KEYS and key in parents and parents[key] == given[key]]
    for key in map(str, theirs):
        if meant := next((own for own in _OUR_KEYS if _slips(own) & _slips(key.lower())), None):
            cure = f"If it is the workflow's own, put the sweep's keys under `{_SECTION_KEY}:`."
            raise document.error((key,), f"unknown key '{key}'. Did you mean '{meant}'? {cure}")
    if named := [str(key) for key in theirs if key != "again" and not str(key).startswith("x-")]:
        logger.info(f"roofsweep leaves these config keys to the workflow: {', '.join(named)}.")
    return {key: value for key, value in given.items() if key not in theirs}


def _slips(word: str) -> set[str]:
    """Two words share one of these if they differ by one letter, or by two swapped neighbours."""
    return {word, *(word[:at] + word[at + 1 :] for at in range(len(word)))}


def _place_of(given: Mapping[Any, Any], config: Mapping[Any, Any]) -> Place | None:
    """Where in the parent's config these keys are from. The parent may have copied them, and changed some."""

    def likeness(place: Place) -> tuple[bool, bool, int]:
        own = _at(config, place)
        same = {key for key in given if isinstance(own, Mapping) and key in own and own[key] == given[key]}
        return own is given, bool(same & {*_SUBJECT_KEYS}), len(same)

    best = max([(), *_places_in(config)], key=likeness)
    return best if any(likeness(best)[:2]) else None


def _files_holding(workflow: Any, place: Place) -> Iterator[tuple[Document, Mapping[str, Any]]]:
    """That part of each config file that has it, and Snakemake's reading of it. The file that wins comes first."""
    named = len(workflow.overwrite_configfiles)
    for path in map(Path, reversed([*workflow.configfiles[named:], *workflow.configfiles[:named]])):
        if isinstance(guessed := _at(load_configfile(path), place), Mapping):
            whole = read_document(path)
            # A YTE template has no values until Snakemake has expanded it.
            written = None if "__use_yte__" in whole.data else _at(whole.data, place)
            lines = {own[len(place) :]: line for own, line in whole.lines.items() if own[: len(place)] == place}
            yield Document(path, written or _from_python(guessed), lines), guessed


def _as_written(value: Any, readings: Sequence[_Reading]) -> Any:
    """What came unchanged from a file is taken as it stands there, so that it means what it does in a sweep file."""
    if same := [reading.written for reading in readings if reading.written is not None and reading.guessed == value]:
        return same[0]
    if not isinstance(value, Mapping):
        return _from_python(value)
    return {
        str(key): _as_written(own, [_Reading(_at(one, (key,)), _at(other, (str(key),))) for one, other in readings])
        for key, own in value.items()
    }


def _from_python(value: Any) -> Any:
    def plain(own: Any) -> Any:
        if isinstance(own, set | frozenset):  # whose order would differ from run to run
            return sorted(own, key=lambda item: (isinstance(item, str), item))
        return own.tolist() if hasattr(own, "tolist") else list(own) if isinstance(own, range) else str(own)

    return parse_document(Path("config"), json.dumps(value, default=plain, ensure_ascii=False)).data


def _places_in(value: Any, within: Place = ()) -> Iterator[Place]:
    for key, own in value.items() if isinstance(value, Mapping) else ():
        yield (*within, key)
        yield from _places_in(own, (*within, key))


def _at(value: Any, place: Place) -> Any:
    for key in place:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value


def _parents_config(workflow: Any) -> Any:
    return workflow.modifier_stack[0].globals["config"]


def _snakefiles(workflow: Any) -> list[Path]:
    """The chain of Snakefiles, from the one that the user started to ours."""
    return [Path(file.get_path_or_uri(secret_free=True)).absolute() for file in workflow.included_stack]
