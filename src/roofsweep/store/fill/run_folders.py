"""The variants in a study's `runs` folder, rebuilt from each run's own spec and result."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from roofsweep.errors import ReportError
from roofsweep.files import digest
from roofsweep.model import Scalar
from roofsweep.profilers import narrowing
from roofsweep.runner.spec import LOG_NAME, REPORT_FOLDER, RESULT_NAME, SPEC_NAME
from roofsweep.selection import Selection
from roofsweep.store.fill import runs
from roofsweep.store.fill.cache import Shards
from roofsweep.store.fill.shards import Recording
from roofsweep.store.fill.sources import Source, run_folders
from roofsweep.store.fill.versions import StoredRun, Version, newest, versions
from roofsweep.store.variants import Declared, Run, Variant, VariantRuns
from roofsweep.study.matrix import unquoted_value
from roofsweep.study.pairs import COMMIT
from roofsweep.study.planned_variant import PlannedVariant

EARLIER = "earlier"
UNNAMED_WORKLOAD = "imported"

_SHORTEST_HASH = 7
_NEXT_PARAMETER = re.compile(r"(?:^|,)([^\W\d]\w*)=")


class RunFolders:
    """`kernels`, unless empty, takes the place of the runs' own. `problems` gathers the runs that cannot be read."""

    def __init__(self, source: Source, kernels: dict[str, Any], shards: Shards, with_text: bool = False) -> None:
        self._source, self._kernels, self._shards, self._with_text = source, kernels, shards, with_text
        self.problems: list[ReportError] = []

    def entries(self) -> list[VariantRuns]:
        """The variants in the order in which they were first measured, followed by their superseded versions."""
        by_name = defaultdict(list)
        for one in sorted(self._stored(), key=lambda one: one.started):
            by_name[one.spec["variant"]].append(one)
        found = [(age, name, own) for name in by_name for age, own in enumerate(versions(by_name[name]))]
        variants = _variants(by_name)
        earlier = EARLIER
        while any(earlier in variant.params for variant in variants.values()):
            earlier += "_"
        has_earlier = any(age for age, _, _ in found)
        entries = []
        for age, name, version in sorted(found, key=lambda each: each[0] > 0):
            variant = _at_age(variants[name], earlier, age) if has_earlier else variants[name]
            entries.append(self._entry(variant, version))
        return [entry for entry in entries if entry.runs]

    def _stored(self) -> Iterable[StoredRun]:
        for folder in run_folders(self._source.path):
            try:
                yield StoredRun.read(folder)
            except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
                self._damaged(folder.name, error)

    def _entry(self, variant: Variant, version: Version) -> VariantRuns:
        """A run serves later selections too, so the newest spec has the one that was last in force."""
        spec = newest([one for one in version if not one.run.selection]).spec
        kernels = self._kernels or {key: value for key, value in spec["selection"].items() if value}
        planned = PlannedVariant(variant.name, "", {}, {}, kernels, {}, {}, names_timer=bool(spec.get("names_timer")))
        read: list[Run] = []
        remarks: dict[str, str] = {}
        for one in version:
            own = replace(planned, profiler=one.spec["profiler"], source_text=self._with_text)
            if run := self._run(own, one):
                read.append(run)
                remarks |= runs.tool_remarks(own, run, one.result)
        declared = Declared(kernels=kernels, warnings=[*variant.declared.warnings, *remarks.values()])
        return VariantRuns(replace(variant, profiler=spec["profiler"], declared=declared), read)

    def _run(self, planned: PlannedVariant, one: StoredRun) -> Run | None:
        name = one.run.folder
        report, shown = self._source.path / name / REPORT_FOLDER, self._source.shown.absolute() / name
        try:
            if not narrowing.serves(report, Selection(**runs.selected(planned, one.run))):
                raise ReportError(
                    report,
                    "it was collected for fewer launches than are selected. Use the selection it was collected with.",
                )
            key = digest([runs.shard_key(planned, one.run, one.result), bool(self._kernels)])
            stored = self._shards.get(key)
            profiles = [] if stored else runs.read_profiles(report, planned, one.run, one.result)
        except (LookupError, TypeError) as error:
            self._damaged(name, error)
            return None
        except runs.UNREADABLE as error:
            problem = error.problem if isinstance(error, ReportError) else str(error)
            self.problems.append(ReportError(self._source.shown / name / REPORT_FOLDER, problem))
            return None
        selected = digest([runs.shard_key(replace(planned, source_text=False), one.run, one.result), True])
        own = selected if self._kernels else runs.run_digest(one.run, one.result)
        (run,) = stored or self._shards.put(key, [Recording(profiles, own)])
        known: dict[str, Any] = runs.revision(one.result) | {
            "report": str(shown / REPORT_FOLDER),
            "log": str(shown / LOG_NAME),
        }
        return run._replace(name=name, repeat=one.run.repeat, metrics=json.dumps(runs.wall_metric(one.result)), **known)

    def _damaged(self, name: str, error: Exception) -> None:
        cause = f"{error} is missing" if isinstance(error, KeyError) else getattr(error, "strerror", None) or error
        problem = f"its {SPEC_NAME} or {RESULT_NAME} is damaged ({cause}). Copy it again, or import its report alone."
        self.problems.append(ReportError(self._source.shown / name, problem))


def _variants(names: Iterable[str]) -> dict[str, Variant]:
    """A name holds its workload, if that has a name, and its parameters."""
    variants = {}
    numbers: dict[str, dict[str, Scalar]] = defaultdict(dict)
    for name in names:
        workload, *pieces = _NEXT_PARAMETER.split(name)
        written = dict(zip(pieces[::2], pieces[1::2], strict=True))
        variants[name] = Variant(name, workload or UNNAMED_WORKLOAD, written=written)
        for parameter, text in written.items():
            numbers[parameter][text] = unquoted_value(text).value
    # 1.1 beside 1.10 are versions, not numbers. A short hash is text too, even if it is all digits.
    texts = {parameter for parameter, values in numbers.items() if len(set(values.values())) < len(values)}
    texts |= {COMMIT} if all(len(text) >= _SHORTEST_HASH for text in numbers[COMMIT]) else set()
    for variant in variants.values():
        variant.params = {key: text if key in texts else numbers[key][text] for key, text in variant.written.items()}
    return variants


def _at_age(variant: Variant, parameter: str, age: int) -> Variant:
    """The newest version gets the parameter too, so that it alone is the baseline."""
    aged = replace(variant, params=variant.params | {parameter: age}, written=variant.written | {parameter: str(age)})
    if not age:
        return aged
    warning = f"These runs were superseded, as by an edit. The newest are those of '{variant.name}'."
    return replace(aged, name=f"{variant.name},{parameter}={age}", declared=Declared(warnings=[warning]))
