"""python -m roofsweep.driver read|merge|draw THREADS [PATH...], with the attempt in the environment."""

import os
import sys
from pathlib import Path

from roofsweep.driver import steps
from roofsweep.driver.attempt import Attempt
from roofsweep.errors import RoofsweepError
from roofsweep.garbage import collect_seldom
from roofsweep.runner.environment import ATTEMPT_VARIABLE


def main(step: str, threads: str, *paths: str) -> None:
    attempt = Attempt(Path(os.environ[ATTEMPT_VARIABLE]).absolute())
    os.environ[ATTEMPT_VARIABLE] = str(attempt.folder)
    if step == "read" and attempt.origin_file.exists():
        # Here, so that the other steps start without the planner.
        from roofsweep.driver.rounds import finish_rounds
        from roofsweep.driver.scheduler import Scheduler

        finish_rounds(attempt, Scheduler(attempt).run)
    with steps.as_step(attempt):
        if step == "read":
            steps.read_runs(attempt, int(threads))
        elif step == "merge":
            steps.merge_runs(attempt)
        else:
            steps.draw(attempt, list(map(Path, paths)), int(threads))


if __name__ == "__main__":
    collect_seldom()
    try:
        main(*sys.argv[1:])
    except (RoofsweepError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
