"""How the user started Snakemake, as Snakemake's own parser reads it. So a profile's settings count as flags do."""

import io
import os
from argparse import Namespace
from collections.abc import Sequence
from contextlib import chdir, redirect_stderr
from copy import copy
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

from roofsweep.driver.attempt import Attempt
from roofsweep.errors import SweepError
from roofsweep.files import read_json, write_json
from roofsweep.runner.environment import THREAD_VARIABLES


@dataclass
class Invocation:
    arguments: Sequence[str]
    folder: str = field(default_factory=os.getcwd)
    """Where the paths among the arguments start from."""
    rule_names: dict[str, str] | None = None
    """In a parent workflow, its name for each of our measuring rules that it uses."""
    pid: int = field(default_factory=os.getpid)
    threads: dict[str, str | None] = field(default_factory=lambda: {n: os.environ.get(n) for n in THREAD_VARIABLES})
    """The user's own values of the variables that Snakemake sets for a step."""

    @classmethod
    def saved_in(cls, attempt: Attempt) -> "Invocation":
        return cls(**read_json(attempt.folder / "invocation.json"))

    def save(self, attempt: Attempt) -> None:
        write_json(attempt.folder / "invocation.json", {own.name: getattr(self, own.name) for own in fields(self)})

    @property
    def options(self) -> Namespace:
        return self._parsed[1]

    @property
    def is_dry(self) -> bool:
        return bool(self.options.dryrun or self.options.executor == "dryrun")

    @property
    def is_of_parent(self) -> bool:
        return self.rule_names is not None

    @property
    def has_needless_rate_limit(self) -> bool:
        """Snakemake's usual limit spares a cluster's scheduler. Its timer delays every exit by up to a second."""
        from snakemake.settings.types import MaxJobsPerTimespan

        usual = MaxJobsPerTimespan.parse_choice(self.default("max_jobs_per_timespan"))
        is_usual = vars(self.options.max_jobs_per_timespan) == vars(usual) and self.options.max_jobs_per_second is None
        return is_usual and self.options.executor in (None, "local")

    def rule_name(self, rule: str) -> str | None:
        """What the arguments call one of our measuring rules."""
        return rule if self.rule_names is None else self.rule_names.get(rule)

    def default(self, option: str) -> Any:
        return self._parsed[0].get_default(option)

    def run(self, **changes: Any) -> bool:
        """Runs Snakemake in this process and the current folder, with some options changed. True if it succeeded."""
        from snakemake.cli import args_to_api

        options = copy(self.options)
        vars(options).update(changes, directory=None)
        if self.has_needless_rate_limit:
            options.max_jobs_per_timespan = None
        return bool(args_to_api(options, self._parsed[0]))

    @cached_property
    def _parsed(self) -> tuple[Any, Namespace]:
        from snakemake.cli import parse_args
        from snakemake.exceptions import CliException, WorkflowError

        said = io.StringIO()  # which profiles it uses, or else its usage and what is wrong
        try:
            with chdir(self.folder), redirect_stderr(said):
                parser, options = parse_args(list(self.arguments))
        except (SystemExit, CliException, WorkflowError, ValueError) as error:
            if isinstance(error, SystemExit) and not error.code:  # as after --version
                raise
            lines = said.getvalue().splitlines() if isinstance(error, SystemExit) else [str(error)]
            problem = lines[-1].split("rror: ", 1)[-1].strip().removesuffix(".")
            raise SweepError(f"Snakemake refuses its options: {problem}. See `snakemake --help`.") from error
        return parser, options
