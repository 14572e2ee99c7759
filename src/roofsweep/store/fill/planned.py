"""From a plan, and what its jobs left in the study's folder, to the entries of a merge."""

import json
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from roofsweep.errors import ReportError
from roofsweep.files import read_json
from roofsweep.model import Profile, Roof
from roofsweep.runner.spec import (
    BUILD_LOG_NAME,
    BUILT_NAME,
    LOG_NAME,
    REPORT_FOLDER,
    RESULT_NAME,
    Outcome,
    read_outcome,
)
from roofsweep.selection import Selection
from roofsweep.store.fill.cache import Shards
from roofsweep.store.fill.loading import Loaded, load
from roofsweep.store.fill.logs import with_excerpt
from roofsweep.store.fill.naming import under_name
from roofsweep.store.fill.printed import printed_metrics
from roofsweep.store.fill.runs import (
    UNREADABLE,
    read_profiles,
    revision,
    run_digest,
    shard_key,
    tool_remarks,
    wall_metric,
)
from roofsweep.store.fill.shards import Recording
from roofsweep.store.fill.sources import find_sources
from roofsweep.store.variants import INCOMPLETE, NO_COUNTERS, NOT_RUN, Declared, Failure, Run, Variant, VariantRuns
from roofsweep.study.planned_variant import PlannedRun, PlannedVariant
from roofsweep.units import counted

_NEVER_REACHED = Outcome("not run", "Its job ended before it got this far. Run again.")


class PlannedResults:
    """`attempt` is the folder in which the jobs recorded their failures. `scratch` must last until the merge."""

    def __init__(self, study: Path, attempt: Path, scratch: Path) -> None:
        self._study = study
        self._attempt = attempt
        self._scratch = scratch
        self.shards = Shards(study / ".work" / "shards")

    def entries(self, variants: Iterable[PlannedVariant]) -> list[VariantRuns]:
        """Reads the runs that no shard holds yet."""
        with closing(self.shards):
            return [entry for planned in variants for entry in self._entries(planned)]

    def may_be_unread(self, planned: PlannedVariant) -> bool:
        problems: dict[PlannedRun, Exception] = {}
        results = list(_attempts(planned.runs, self._result, problems))
        is_damaged = any((self._study / run.folder).is_dir() for run in problems)
        is_held = all(self.shards.get(shard_key(planned, *each)) for each in results)
        return bool(planned.reports) or is_damaged or not is_held

    def _entries(self, planned: PlannedVariant) -> list[VariantRuns]:
        """One entry, unless the variant is a report that holds several."""
        if planned.reports:
            return self._report_entries(planned)
        remarks: dict[str, str] = {}
        runs = self._runs(planned, remarks)
        failure = self._failure(planned, runs)
        if failure and failure.log:
            failure = with_excerpt(failure, self._study)
        variant = replace(self._variant(planned), failure=failure)
        variant.declared.warnings.extend(remarks.values())
        return [VariantRuns(variant, runs)]

    def _variant(self, planned: PlannedVariant) -> Variant:
        roofs = {quantity: Roof(quantity, per_s, "declared") for quantity, per_s in planned.roofs.items()}
        warnings = []
        if planned.roofs_task and (result := self._study / "roofs" / planned.roofs_task / RESULT_NAME).exists():
            measured = read_json(result)["roofs"].items()
            roofs = {name: Roof(name, per_s, "measured", "by the roofs command") for name, per_s in measured} | roofs
        elif planned.roofs_task:
            outcome = self._outcome(planned.roofs_task)
            warnings.append(f"No roofs were measured. {outcome.reason}" + f" Log: {outcome.log}" * bool(outcome.log))
        declared = Declared(
            planned.work,
            list(roofs.values()),
            planned.kernels,
            planned.env,
            planned.build_command,
            planned.commit,
            warnings,
            auto_repeats=planned.auto_repeats,
            best_counters=planned.best_counters,
            top_counters=planned.top_counters,
            revision=planned.revision,
        )
        return Variant(
            planned.name, planned.workload, planned.params, planned.written, planned.profiler, None, declared
        )

    def _outcome(self, task: str) -> Outcome:
        outcome = read_outcome(self._attempt, task)
        if outcome is None or outcome.status == "ok":
            return _NEVER_REACHED
        return outcome._replace(status="failed") if outcome.status == "running" else outcome

    def _failure(self, planned: PlannedVariant, runs: list[Run]) -> Failure | None:
        unchecked = planned.check and not (self._study / "checks" / planned.check).is_dir()
        missing = [run for run in runs if run.status == "failed" or (run.status != "ok" and not run.alongside)]
        if not unchecked and not missing:
            return None
        if planned.build and (build := self._outcome(planned.build)).status == "failed":
            return Failure("build", str(build.reason), f"builds/{planned.build}/{BUILD_LOG_NAME}")
        if unchecked:
            check = self._outcome(str(planned.check))
            untouched = check.status != "failed" and len(missing) == len(runs)
            return Failure(
                NOT_RUN if untouched else "check",
                f"{'Its check was not run. ' * (check.status != 'failed')}{check.reason}",
                check.log,
            )
        failed = next((run for run in missing if run.status == "failed"), None)
        timed = any(run.status == "ok" and run.mode == "timing" for run in runs)
        if failed and timed and all(run.mode == "counters" for run in missing):
            return Failure(NO_COUNTERS, str(failed.reason), failed.log)
        if failed:
            return Failure("read" if failed.report else "profile", str(failed.reason), failed.log)
        stage = INCOMPLETE if any(run.status == "ok" and not run.alongside for run in runs) else NOT_RUN
        return Failure(stage, f"{len(missing)} of {counted(len(runs), 'run')} not run. {missing[0].reason}")

    def _runs(self, planned: PlannedVariant, remarks: dict[str, str]) -> list[Run]:
        """Adds the variant's warnings to `remarks`, one for each subject."""
        problems: dict[PlannedRun, Exception] = {}
        results = dict(_attempts(planned.runs, self._result, problems))
        # Without a folder a run is not damaged, but unfinished.
        problems = {run: error for run, error in problems.items() if (self._study / run.folder).is_dir()}
        finished = results.keys() | problems.keys()
        stored = self._read(planned, results, problems)
        runs = []
        for run in planned.runs:
            name = run.folder.rpartition("/")[2]
            own: dict[str, Any] = {"name": name, "repeat": run.repeat, "alongside": run.alongside}
            if run not in finished:
                outcome = self._outcome(run.id)
                own |= {"status": outcome.status, "reason": outcome.reason, "log": outcome.log}
            else:
                own |= {"report": f"{run.folder}/{REPORT_FOLDER}", "log": f"{run.folder}/{LOG_NAME}"}
            if run in stored:
                own |= revision(results[run])
                own["metrics"] = json.dumps(self._metrics(planned, run, results[run], remarks))
            if run in problems:
                cure = f"If the run is damaged, `roofsweep run --again '{planned.name}'` measures it again."
                own |= {"status": "failed", "reason": f"{problems[run]} {cure}"}
            runs.append((stored.get(run) or Run("", run.mode))._replace(**own))
            if run in stored:
                remarks |= tool_remarks(planned, runs[-1], results[run])
        return runs

    def _result(self, run: PlannedRun) -> Any:
        return read_json(self._study.joinpath(run.folder, RESULT_NAME))

    def _metrics(
        self, planned: PlannedVariant, run: PlannedRun, result: dict[str, Any], remarks: dict[str, str]
    ) -> dict[str, float | None]:
        log = f"{run.folder}/{LOG_NAME}"
        found = printed_metrics(self._study / log, result["command"], planned.metrics) if planned.metrics else {}
        # Counter runs replay and slow the program, so what they print counts only where there is nothing else.
        if run.mode == planned.runs[0].mode:
            for name, (_, problem) in found.items():
                if problem:
                    remarks.setdefault(name, f"The metric '{name}' {problem}. Log: {log}")
        return wall_metric(result) | {name: printed.value for name, printed in found.items()}

    def _read(
        self, planned: PlannedVariant, results: dict[PlannedRun, Any], problems: dict[PlannedRun, Exception]
    ) -> dict[PlannedRun, Run]:
        keys = {run: shard_key(planned, run, result) for run, result in results.items()}
        unread = [run for run, key in keys.items() if not self.shards.get(key)]

        def read(run: PlannedRun) -> list[Profile]:
            return read_profiles(self._study / run.folder / REPORT_FOLDER, planned, run, results[run])

        for run, profiles in _attempts(unread, read, problems):
            self.shards.put(keys[run], [Recording(profiles, run_digest(run, results[run]))])
        return {run: found[0] for run, key in keys.items() if (found := self.shards.get(key))}

    def _report_entries(self, planned: PlannedVariant) -> list[VariantRuns]:
        own = self._variant(planned)
        errors: list[ReportError] = []
        lots = [list(self._load(Path(path), planned, errors)) for path in planned.reports]
        entries = [VariantRuns(_as_planned(found, own), runs) for found, runs in under_name(planned.name, lots)]
        if errors:
            others = [entry for entry in entries if entry.variant.name != own.name]
            runs = [run for entry in entries if entry.variant.name == own.name for run in entry.runs]
            return [*others, VariantRuns(replace(own, failure=Failure("read", " ".join(map(str, errors)))), runs)]
        return entries

    def _load(self, path: Path, planned: PlannedVariant, errors: list[ReportError]) -> Iterator[Loaded]:
        for found in find_sources(path, self._scratch, ignore=self._study):
            try:
                if isinstance(found, ReportError):
                    raise found
                loaded = load(found, Selection(**planned.kernels), self.shards, with_text=planned.source_text)
                errors += loaded.problems
                yield loaded
            except ReportError as error:
                errors.append(error)


@contextmanager
def open_results(study: Path, attempt: Path) -> Iterator[PlannedResults]:
    with tempfile.TemporaryDirectory(prefix="roofsweep-") as scratch:
        yield PlannedResults(study, attempt, Path(scratch))


def build_warnings(study: Path, variants: Sequence[PlannedVariant]) -> Iterator[str]:
    """Different build commands that made the same files: a parameter never reached the compiler."""
    made: dict[str, tuple[str, str]] = {}
    for variant in {variant.build: variant for variant in variants if variant.build}.values():
        mark = study / "builds" / str(variant.build) / BUILT_NAME
        if mark.exists() and (outputs := read_json(mark)["outputs"]):
            command = str(variant.build_command).replace(str(variant.build), "")
            other, other_command = made.setdefault(outputs, (variant.name, command))
            if command != other_command:
                yield (
                    f"'{other}' and '{variant.name}' have different build commands and the very same files. Check that "
                    "the parameter has an effect, and that no build reuses what another left in the source folder."
                )
                return


def _attempts(
    runs: Iterable[PlannedRun], read: Callable[[PlannedRun], Any], problems: dict[PlannedRun, Exception]
) -> Iterator[tuple[PlannedRun, Any]]:
    for run in runs:
        try:
            yield run, read(run)
        except UNREADABLE as error:
            problems[run] = error


def _as_planned(found: Variant, own: Variant) -> Variant:
    """A variant from another study keeps what that study declared, unless this one declares it too."""
    theirs, ours = found.declared, own.declared
    return replace(
        found,
        workload=own.workload,
        params=own.params | found.params,
        written=own.written | found.written,
        declared=replace(
            theirs,
            work=ours.work or theirs.work,
            roofs=theirs.roofs + ours.roofs,
            kernels=theirs.kernels,
            auto_repeats=None,  # this study cannot add to its runs
            raced=None,
        ),
    )
