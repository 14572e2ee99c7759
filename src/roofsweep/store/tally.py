"""What a ranking needs to know of a run's launches. It is stored with the run, so that it costs no query."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from roofsweep.model import WINDOW
from roofsweep.store.variants import Run

# Of the row `r` of _runs. json_array would round the time to 15 digits.
TALLY = f"""(
    SELECT printf('[%s,%!.17g,%s]', json_group_array(launches), sum(m.total_ns / launches),
                  json_extract(r.profile, '$.failed_launches', '$.aborted', '$.settings.{WINDOW}'))
    FROM main._measurements m WHERE m.id BETWEEN r.first_measurement AND r.last_measurement AND slowest
)"""


class Tally(NamedTuple):
    """A run's launches: how many each kernel has, the time of one mean launch of each, and what the profiler lost."""

    launches: list[int | None]
    launch_ns: float | None
    failed_launches: int
    aborted: bool
    is_window: bool


def tallies_of(runs: Sequence[Run]) -> list[Tally]:
    """They are parsed as one list, since a ranking asks for those of every run."""
    stored = json.loads(f"[{','.join(str(run.tally) for run in runs)}]")
    return [
        Tally(launches, None if None in launches else launch_ns, failed, bool(aborted), bool(window))
        for launches, launch_ns, (failed, aborted, window) in stored
    ]
