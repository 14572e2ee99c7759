"""Progress on standard error: a bar in a terminal, plain lines in a log. Jobs may be on other hosts, so it polls."""

import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from roofsweep.driver.attempt import Attempt
from roofsweep.runner.spec import JobSpec, Outcome, Task, read_outcome
from roofsweep.units import roughly

_POLL_S = 1.0


class Reporter:
    """Follows the jobs of every round, as their specs appear."""

    def __init__(self, attempt: Attempt, is_named: bool = False) -> None:
        """`is_named` is for a parent workflow: each line then starts with the study's name, and there is no bar."""
        self._name = f"{attempt.study.name}: " if is_named else ""
        self._attempt = attempt
        self._specs: set[Path] = set()
        self._queues: list[list[Task]] = []
        self._total = self._runs_left = self._news_shown = 0
        self._runs_done = self._done = 0
        self._first_run_ended: float | None = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        columns = (
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.description}", markup=False),
        )
        console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
        has_bar = sys.stderr.isatty() and not is_named
        self._bar = Progress(*columns, console=console, auto_refresh=False, disable=not has_bar)
        self._bar_task = self._bar.add_task("", total=None)

    def start(self) -> None:
        self._look_for_jobs()
        if self._attempt.origin_file.exists():
            self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join()

    def _watch(self) -> None:
        if not self._bar.disable:
            self._bar.start()
        while True:
            is_last_look = self._stopping.wait(_POLL_S)
            for queue in self._queues:
                while (
                    queue
                    and (outcome := read_outcome(self._attempt.folder, queue[0].id))
                    and outcome.status != "running"
                ):
                    self._report(queue.pop(0), outcome)
            has_more = self._look_for_jobs()
            left = self._time_left()
            self._bar.update(self._bar_task, completed=self._done, total=self._total, description=left, refresh=True)
            if is_last_look and not has_more:
                break
        if not self._bar.disable:
            self._bar.stop()

    def _look_for_jobs(self) -> bool:
        news = self._attempt.news()
        for line in news[self._news_shown :]:
            self._say(line)
        self._news_shown = len(news)
        new = sorted(set(self._attempt.folder.glob("specs/*.json")) - self._specs)
        for spec in new:
            with suppress(FileNotFoundError):  # another run has taken over
                tasks = JobSpec.read(spec).tasks
                self._queues.append(tasks)
                self._total += len(tasks)
                self._runs_left += sum(task.stage == "profile" for task in tasks)
        self._specs.update(new)
        return bool(new)

    def _say(self, line: str) -> None:
        self._bar.console.print(self._name + "".join(letter if letter.isprintable() else " " for letter in line))

    def _report(self, task: Task, outcome: Outcome) -> None:
        self._done += 1
        if task.stage == "profile":
            self._runs_left -= 1
            self._runs_done += outcome.status != "not run"
            self._first_run_ended = self._first_run_ended or time.monotonic()
        if self._bar.disable or outcome.status == "failed":
            reason = f": {outcome.reason}" if outcome.status == "failed" else ""
            left = f" ({self._time_left()})" if self._time_left() and not reason else ""
            self._say(f"[{self._done}/{self._total}] {task.title} {outcome.status}{reason}{left}")

    def _time_left(self) -> str:
        """Estimated from the pace since the first run ended, which leaves out builds and the first wait in a queue."""
        elapsed = time.monotonic() - (self._first_run_ended or time.monotonic())
        if self._runs_done < 2 or not self._runs_left or elapsed < _POLL_S:
            return ""
        seconds = elapsed / (self._runs_done - 1) * self._runs_left
        return f"about {roughly(seconds)} left"
