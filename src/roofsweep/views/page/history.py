"""The page's History view, of the history that lies beside the study."""

from typing import NamedTuple

from roofsweep.errors import StudyError
from roofsweep.store.history.read import History
from roofsweep.store.history.records import HISTORY_NAME
from roofsweep.store.read import Study
from roofsweep.views.history import HistoryView, history_view


class HistoryPart(NamedTuple):
    """A history that cannot be read has a `problem`, and the rest of the report is still made."""

    view: HistoryView | None
    problem: str | None


def history_part(study: Study) -> HistoryPart | None:
    path = study.path.with_name(HISTORY_NAME)
    if not path.exists():
        return None
    try:
        with History(path) as history:
            return HistoryPart(history_view(history), None)
    except StudyError as error:
        return HistoryPart(None, str(error))
