"""The answer that a run or an import prints, and the exit status that goes with it."""

from pathlib import Path
from typing import NamedTuple

from roofsweep.analysis.compare.ranking import has_no_time
from roofsweep.drawing import font_warning
from roofsweep.report.text.overview import terminal
from roofsweep.report.text.tables import console
from roofsweep.store.read import Study
from roofsweep.views.overview import overview


class Conclusion(NamedTuple):
    text: str
    exit_status: int


def conclude(folder: Path) -> Conclusion:
    with Study(folder) as study:
        view = overview(study)
        if lack := font_warning(study):
            view = view._replace(warnings=[lack, *view.warnings])
        failed = bool(view.failures) or has_no_time(study)
    screen = console()
    with screen.capture() as captured:
        screen.print(terminal(view, folder))
    lines = [line.rstrip() for line in captured.get().rstrip().splitlines()]
    status = (view.gate and view.gate.exit_status) or int(failed)
    return Conclusion("\n".join(lines), status)


def last_words(folder: Path) -> str:
    """The line that follows the answer, once the files have been made."""
    start = " Start with report.html." if (folder / "report.html").exists() else ""
    return f"\nResults are in {folder}/.{start}"
