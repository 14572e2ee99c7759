"""python -m roofsweep.runner SPEC RECEIPT"""

import os
import signal
import sys
from pathlib import Path

from roofsweep.runner.allocation import restore_allocation
from roofsweep.runner.environment import ATTEMPT_VARIABLE
from roofsweep.runner.interrupts import interruption_mark, on_stop_request
from roofsweep.runner.job import Job
from roofsweep.runner.process import adopt_orphans


def main(spec: Path, receipt: Path) -> None:
    attempt = spec.absolute().parent.parent
    os.environ[ATTEMPT_VARIABLE] = str(attempt)
    restore_allocation()
    adopt_orphans()
    try:
        on_stop_request(_stop)
        if interruption_mark(attempt).exists():  # it was being started or submitted as the signal came
            raise KeyboardInterrupt
        Job(spec).run()
        receipt.touch()
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except OSError as error:
        if spec.exists():
            sys.exit(f"error: {error}. Check the free space and permissions of the results folder, and run again.")


def _stop(number: int) -> None:
    """A scheduler also sends SIGTERM at a time limit, and the current task is then tried again."""
    raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
