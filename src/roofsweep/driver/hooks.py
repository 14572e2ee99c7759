"""Starting and ending a workflow's studies.

Snakemake calls only the main Snakefile's `onstart`, `onsuccess` and `onerror`, and only the last of each. So we declare
none. When its log says that the workflow starts, every Snakefile has been read, and ours are put around the parent's.
"""

import logging
from collections.abc import Callable
from typing import Any

from snakemake.logging import logger
from snakemake_interface_logger_plugins.common import LogEvent

from roofsweep.driver.stopping import Stopper
from roofsweep.driver.wiring import ScheduledWiring


class Hooks(logging.Filter):
    def __init__(self, workflow: Any, before_planning: Callable[[], None]) -> None:
        """`before_planning` is called once every Snakefile has been read, before Snakemake chooses its jobs."""
        super().__init__()
        self._workflow, self._before_planning = workflow, before_planning
        self._waiting: list[ScheduledWiring] = []
        self._started: list[ScheduledWiring] = []
        self._stopper = Stopper()
        self._has_checkpoints = False
        # In front of a filter that could hide an event, and in place of an earlier workflow's in this process.
        logger.filters[:] = [self, *(other for other in logger.filters if not isinstance(other, Hooks))]

    def add(self, wiring: ScheduledWiring) -> None:
        self._waiting.append(wiring)

    def filter(self, record: logging.LogRecord) -> bool:
        event = getattr(record, "event", None)
        if event == LogEvent.WORKFLOW_STARTED:
            self._before_planning()
            self._surround_handlers()
        elif event == LogEvent.JOB_STARTED and self._has_checkpoints:  # which may have added a study's jobs
            self._start_needed()
        return True

    def _surround_handlers(self) -> None:
        workflow = self._workflow
        self._has_checkpoints = any(rule.is_checkpoint for rule in workflow.rules)
        on_start, on_success, on_error = workflow._onstart, workflow._onsuccess, workflow._onerror
        if workflow.execution_settings.no_hooks:  # no study can run without ours
            workflow.execution_settings.no_hooks = False
            on_start = on_success = on_error = lambda _: None

        def start(log: object) -> None:
            on_start(log)
            self._start_needed()

        def succeed(log: object) -> None:
            for wiring in self._started:
                wiring.succeed()
            if any(wiring.exit_status for wiring in self._started):
                on_error(log)
                raise SystemExit(1)
            on_success(log)

        def fail(log: object) -> None:
            for wiring in self._started:
                wiring.fail()
            on_error(log)

        workflow.onstart(start)
        workflow.onsuccess(succeed)
        workflow.onerror(fail)

    def _start_needed(self) -> None:
        """A study that the targets do not need is left as it is."""
        for wiring in list(self._waiting):
            files = (file for job in self._workflow.dag.needrun_jobs() for file in (*job.output, *job.log))
            if any(file.startswith(f"{wiring.work}/") for file in files):
                wiring.start(self._workflow, self._stopper)
                self._waiting.remove(wiring)
                self._started.append(wiring)
