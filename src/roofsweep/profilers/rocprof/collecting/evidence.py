"""Whether a run recorded a kernel that counts, without reading its counters. Standard library only."""

from pathlib import Path

from roofsweep.errors import ReportError, RunError
from roofsweep.model import Launch, Mode
from roofsweep.profilers.connection import connect
from roofsweep.profilers.grouping import require_launches
from roofsweep.profilers.rocprof.collecting import layout
from roofsweep.profilers.rocprof.collecting.failures import NO_KERNEL
from roofsweep.profilers.rocprof.formats.dispatches import Dispatches, pass_files
from roofsweep.profilers.rocprof.formats.schema import ANALYSE_AGAIN, AnalysisDatabase
from roofsweep.selection import Selection


def check_run(run: Path, mode: Mode, selection: Selection) -> None:
    problems = []
    for number, folder in enumerate(layout.workload_folders(run, mode)):
        for source in filter(None, (*pass_files(folder)[:1], layout.analysis_database(run, number))):
            try:
                names, launches = _analysed(source) if source.suffix == ".db" else _recorded(source)
                if launches:
                    require_launches(source, names, launches, selection)
                    return
            except ReportError as error:
                problems.append(error)
    raise problems[0] if problems else RunError(NO_KERNEL)


def _recorded(file: Path) -> tuple[list[str], list[Launch]]:
    dispatches = Dispatches([file], with_counters=False)
    return [dispatch.name for dispatch in dispatches.all], dispatches.launches()


def _analysed(path: Path) -> tuple[list[str], list[Launch]]:
    with connect(path, ANALYSE_AGAIN) as connection:
        dispatches = [
            each for workload in AnalysisDatabase(connection).workloads.values() for each in workload.dispatches
        ]
    return [each.name for each in dispatches], [Launch(each.duration_ns) for each in dispatches]
