"""Snakemake for a later round: a process of its own, with the options that the user gave the first."""

import logging
import multiprocessing
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from roofsweep.driver.attempt import Attempt
from roofsweep.driver.invocation import Invocation
from roofsweep.driver.stopping import record_unfinished
from roofsweep.errors import StudyError
from roofsweep.runner.environment import ROUND_VARIABLE
from roofsweep.runner.interrupts import interruption_mark
from roofsweep.runner.process import is_running
from roofsweep.study.jobs import PlannedJob
from roofsweep.version import SNAKEFILE

# The options that say which files to make, and from which settings. The others say how, and hold for every round.
_FOR_THE_FIRST_ROUND = (
    *("targets", "configfile", "config", "until", "omit_from", "allowed_rules", "batch", "prioritize"),
    *("force", "forceall", "forcerun", "report", "report_after_run"),
)
# The first Snakemake holds the folder's lock, if it took one. A parent workflow's profile may lack these.
_FOR_LATER_ROUNDS = {"nolock": True, "keep_going": True, "rerun_incomplete": True}
_BY_RULE = ("set_resources", "set_threads", "groups")
_SUBMITTING = ("run_job", "run_array_jobs")


class Messages(logging.Filter):
    """Follows Snakemake's log. If `quiet`, our own progress lines stand in for its account of each job."""

    def __init__(self, quiet: bool) -> None:
        from snakemake.logging import logger

        super().__init__()
        self._quiet = quiet
        self._events: set[object] = set()
        logger.addFilter(self)

    @property
    def found_nothing_to_do(self) -> bool:
        from snakemake_interface_logger_plugins.common import LogEvent

        return LogEvent.WORKFLOW_STARTED in self._events and LogEvent.RUN_INFO not in self._events

    def filter(self, record: logging.LogRecord) -> bool:
        self._events.add(getattr(record, "event", None))
        # What an executor says as it submits a job has the job's id and log, but no event of its own.
        return not self._quiet or record.levelno >= logging.WARNING or record.funcName in _SUBMITTING


class Scheduler:
    """Runs a later round, from within the step that the first Snakemake runs once its own jobs are done."""

    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt
        self._invocation = Invocation.saved_in(attempt)
        for name, value in self._invocation.threads.items():
            os.environ.pop(name, None)
            os.environ.update({} if value is None else {name: value})

    def run(self, _: Sequence[PlannedJob]) -> None:
        """The attempt's folder tells Snakemake the jobs. Forking saves it the second that it takes to start."""
        if not is_running(self._invocation.pid):
            raise StudyError("The run that began this study has ended. Run it again.")
        changes = round_options(self._invocation) | {"snakefile": SNAKEFILE}
        child = multiprocessing.get_context("fork").Process(target=self._run_snakemake, args=[changes])
        child.start()
        while child.is_alive():
            with suppress(KeyboardInterrupt):  # the child has it too, and cancels its jobs
                child.join()
        if interruption_mark(self._attempt.folder).exists():
            raise KeyboardInterrupt
        record_unfinished(self._attempt.folder)

    def _run_snakemake(self, changes: dict[str, Any]) -> None:
        os.environ[ROUND_VARIABLE] = "1"
        Messages(quiet=True)
        with suppress(KeyboardInterrupt):
            sys.exit(not self._invocation.run(**changes))


def round_options(invocation: Invocation) -> dict[str, Any]:
    """The options that a later round changes. It runs our Snakefile alone, where the rules have their own names."""
    changes = {option: invocation.default(option) for option in _FOR_THE_FIRST_ROUND} | _FOR_LATER_ROUNDS
    if (names := invocation.rule_names) is not None:
        for option in _BY_RULE:
            given = getattr(invocation.options, option) or {}
            changes[option] = {ours: given[theirs] for ours, theirs in names.items() if theirs in given}
    return changes
