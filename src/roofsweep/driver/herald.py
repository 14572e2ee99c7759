"""Prints a run's answer as soon as study.db is merged, while the figures and the report are still being made."""

import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from roofsweep.driver.attempt import Attempt
from roofsweep.errors import RoofsweepError

if TYPE_CHECKING:
    from roofsweep.conclusion import Conclusion

_POLL_S = 0.1


class Herald:
    def __init__(self, attempt: Attempt, folder: Path, end_progress: Callable[[], None]) -> None:
        """`folder` is the study's, as the reader would type it."""
        self._attempt, self._folder, self._end_progress = attempt, folder, end_progress
        self._told: Conclusion | None = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def start(self) -> None:
        self._attempt.merged_stamp.unlink(missing_ok=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join()

    def tell(self) -> "Conclusion":
        """Prints the answer, unless that has been done."""
        from roofsweep.conclusion import conclude

        if not self._told:
            conclusion = conclude(self._folder)
            print(conclusion.text, flush=True)
            self._told = conclusion
        return self._told

    def _watch(self) -> None:
        while not self._stopping.wait(_POLL_S):
            if self._attempt.merged_stamp.exists():
                self._end_progress()
                with suppress(RoofsweepError, OSError):  # the run's end tries again, and reports the error
                    self.tell()
                return
