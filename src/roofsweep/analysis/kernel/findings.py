"""Which of the profiler's own findings add something to our advice."""

import re
from collections.abc import Sequence

from roofsweep.analysis.kernel.advice import WAITING_RULES, Advice
from roofsweep.model import Finding

# The titles under which a profiler says what a rule of ours does.
_SAME = {
    "uncoalesced": "uncoalesced global|global (load|store) access pattern",
    "bank_conflicts": "uncoalesced shared|bank conflict",
    "spills": "register spill|local memory usage",
    "divergence": "divergence",
    "slow_fp64": "fp64/32 utilization",
    "poor_locality": "too little data reuse",
    "contended_atomics": "slow atomics",
    "little_work": "small grid|too little parallel work",
    "tail_wave": "tail effect",
    "low_occupancy": "theoretical occupancy|occupancy limiters",
    "memory_latency": "long.scoreboard",
    "barrier_stalls": "barrier",
}


def further_findings(findings: Sequence[Finding], advice: Sequence[Advice]) -> list[Finding]:
    """The findings, without those that repeat a piece of advice or give advice that was held back."""
    rules = {one.rule for one in advice}
    if "debug_build" in rules:
        return []
    if "communication" in rules:
        rules |= WAITING_RULES
    said = [_SAME[rule] for rule in rules & _SAME.keys()]
    return [one for one in findings if not any(re.search(words, one.title, re.IGNORECASE) for words in said)]
