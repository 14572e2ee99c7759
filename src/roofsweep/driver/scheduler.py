"""Snakemake for a later round: a process of its own, with the options that the user gave the first."""

import io
import logging
import multiprocessing
import os
import sys
from collections.abc import Sequence
from contextlib import chdir, redirect_stderr, suppress
from pathlib import Path
from typing import Any, NamedTuple

from roofsweep.driver.attempt import Attempt
from roofsweep.driver.stopping import record_unfinished
from roofsweep.errors import StudyError
from roofsweep.files import read_json, write_json
from roofsweep.runner.environment import ROUND_VARIABLE, THREAD_VARIABLES
from roofsweep.runner.interrupts import interruption_mark
from roofsweep.runner.process import is_running
from roofsweep.study.jobs import PlannedJob

# What says which files to make, and from which settings. All else says how.
_OF_THE_FIRST_ALONE = ("directory", "configfile", "config", "forcerun", "until", "omit_from", "allowed_rules", "batch")


class Messages(logging.Filter):
    """If `quiet`, our own progress lines stand in for Snakemake's account of each job."""

    def __init__(self, quiet: bool) -> None:
        super().__init__()
        self._quiet = quiet
        self.found_nothing_to_do = False

    def filter(self, record: logging.LogRecord) -> bool:
        text = str(record.msg)
        self.found_nothing_to_do |= text.startswith("Nothing to be done")
        is_news = "submitted with" in text or (record.levelno >= logging.WARNING and not text.startswith("Touching"))
        return is_news or not self._quiet


class Invocation(NamedTuple):
    """How the user started Snakemake. `threads` holds their own values of the variables that it sets for a step."""

    arguments: list[str]
    folder: str
    pid: int
    threads: dict[str, str | None]

    @classmethod
    def of_this_process(cls, arguments: Sequence[str], folder: Path) -> "Invocation":
        threads = {name: os.environ.get(name) for name in THREAD_VARIABLES}
        return cls(list(arguments), str(folder), os.getpid(), threads)

    def save(self, attempt: Attempt) -> None:
        write_json(attempt.folder / "invocation.json", self)


class Scheduler:
    """In the step that the first Snakemake runs once its own jobs are done."""

    def __init__(self, attempt: Attempt, snakefile: Path) -> None:
        self._attempt, self._snakefile = attempt, snakefile
        self._invocation = Invocation(*read_json(attempt.folder / "invocation.json"))
        self._parsed: tuple[Any, Any] | None = None
        for name, value in self._invocation.threads.items():
            os.environ.pop(name, None)
            os.environ.update({} if value is None else {name: value})

    def run(self, _: Sequence[PlannedJob]) -> None:
        """The attempt's folder tells Snakemake the jobs. Forking saves it the second that it takes to start."""
        if not is_running(self._invocation.pid):
            raise StudyError("The run that began this study has ended. Run it again.")
        self._parsed = self._parsed or self._parse()
        child = multiprocessing.get_context("fork").Process(target=_run_snakemake, args=self._parsed)
        child.start()
        while child.is_alive():
            with suppress(KeyboardInterrupt):  # the child has it too, and cancels its jobs
                child.join()
        if interruption_mark(self._attempt.folder).exists():
            raise KeyboardInterrupt
        record_unfinished(self._attempt.folder)

    def _parse(self) -> tuple[Any, Any]:
        from snakemake.cli import parse_args

        with chdir(self._invocation.folder), redirect_stderr(io.StringIO()):
            parser, options = parse_args(self._invocation.arguments)
        own = {"snakefile": self._snakefile, "targets": [], "forceall": False, "force": False}
        vars(options).update({name: parser.get_default(name) for name in _OF_THE_FIRST_ALONE} | own)
        return options, parser


def _run_snakemake(options: Any, parser: Any) -> None:
    from snakemake.cli import args_to_api

    os.environ[ROUND_VARIABLE] = "1"
    logging.getLogger("snakemake.logging").addFilter(Messages(quiet=True))
    with suppress(KeyboardInterrupt):
        sys.exit(not args_to_api(options, parser))
