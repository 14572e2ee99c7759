"""Taking the fingerprint of a task."""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from pathlib import Path

from roofsweep.files import read_json
from roofsweep.fingerprint.commands import Named
from roofsweep.fingerprint.imports import asking_for_imports, imported_files
from roofsweep.fingerprint.record import Fingerprint
from roofsweep.fingerprint.taking import Observer, Watch
from roofsweep.fingerprint.variables import STEER_RUNS
from roofsweep.runner.binary_facts import keep_binary_facts
from roofsweep.runner.revision import require_revision
from roofsweep.runner.sources import Sources
from roofsweep.runner.spec import BUILT_NAME, Task, without_late
from roofsweep.runner.stages import Result


def watch(task: Task, env: Mapping[str, str], observer: Observer, sources: Sources) -> Watch:
    env = without_late(env)
    named = Named(Path(task.site.cwd), env, is_build=task.stage == "build")
    named.add_words([*task.launcher, *task.argv])
    named.add_script(task.script or "")
    named.add_script(task.site.setup or "")
    named.add_paths(task.site.env.values())
    if task.stage == "build":
        named.follow_build_files()
    return Watch(observer, named, env, sources.of(task.site), task.site.env)


def with_fingerprint(
    task: Task,
    env: Mapping[str, str],
    folder: Path,
    observer: Observer,
    sources: Sources,
    do: Callable[[Mapping[str, str]], Result],
) -> Result:
    """Does a run, a check or a roof measurement in `folder`, and adds the fingerprint to its result."""
    mark = observer.places.study / "builds" / str(task.build) / BUILT_NAME
    build = Fingerprint.within(read_json(mark)) if task.build else None
    watched, lists = watch(task, env, observer, sources), folder / "imports"
    try:
        # The clock would count the time that Python takes to write its list.
        is_clocked = task.stage == "profile" and task.mode == "timing" and task.tool == "wall"
        result = do(env if is_clocked else {**env, **asking_for_imports(lists, env)})
        imported = imported_files(lists, watched.named)
        if task.stage == "profile":
            require_revision(task, watched, observer.places.study, imported)
        taken = watched.fingerprint(imported, STEER_RUNS)
        if task.stage == "profile":
            keep_binary_facts(task, env, folder, observer.places, watched, imported)
    finally:
        shutil.rmtree(lists, ignore_errors=True)
    if build:
        taken = replace(taken, build_parts=build.parts, built=build.built, since=max(taken.since, build.since))
    return result | {"fingerprint": asdict(taken)}
