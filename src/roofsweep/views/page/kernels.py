"""What the page says of a kernel beyond its times."""

from collections.abc import Sequence
from typing import NamedTuple

from roofsweep.analysis.kernel.bound import Utilisation
from roofsweep.analysis.kernel.diagnosis import Diagnosis
from roofsweep.analysis.kernel.execution import Fact
from roofsweep.analysis.kernel.instructions import MixLine
from roofsweep.analysis.kernel.memory import LevelTraffic, chart_caveats
from roofsweep.model import Finding, Share, SpeedOfLight
from roofsweep.views.hotspots import HotSpotsView, hot_spots
from roofsweep.views.memory_chart import MemoryLayout, memory_layout


class BoundText(NamedTuple):
    """With no `name` there is no bound, and the `sentence` says why, if that is known."""

    name: str | None
    sentence: str | None


class AdviceText(NamedTuple):
    rule: str
    title: str
    gain_pct: float | None
    evidence: list[str]
    change: str
    sketch: str


class FactText(NamedTuple):
    fact: Fact
    shown: str


class Details(NamedTuple):
    bound: BoundText
    advice: list[AdviceText]
    findings: list[Finding]
    speed_of_light: list[SpeedOfLight]
    utilisation: list[Utilisation]
    levels: list[LevelTraffic]
    memory: MemoryLayout | None
    memory_caveats: list[str]
    mix: list[MixLine]
    mix_detail: list[MixLine]
    execution: list[FactText]
    units: list[Share]
    stalls: list[Share]
    hotspots: HotSpotsView
    source_location: str | None
    operator: str | None
    uncounted: str | None


def kernel_details(kernel: Diagnosis, speed_of_light: Sequence[SpeedOfLight]) -> Details:
    """A figure's description is long and the same for every kernel, so the variant's part holds it."""
    record, bound = kernel.record, kernel.bound
    return Details(
        bound=BoundText(bound.name, bound.sentence if bound.name else bound.caveat),
        advice=[
            AdviceText(rule, title, gain_pct, [fact.sentence for fact in evidence], change, sketch)
            for rule, title, gain_pct, evidence, change, sketch in kernel.advice
        ],
        findings=kernel.findings,
        speed_of_light=[figure._replace(description=None) for figure in speed_of_light],
        utilisation=kernel.utilisation,
        levels=kernel.levels,
        memory=memory_layout(record) if record.memory_blocks else None,
        memory_caveats=list(chart_caveats(record)),
        mix=kernel.mix,
        mix_detail=kernel.mix_detail,
        execution=[FactText(fact, fact.shown) for fact in kernel.execution],
        units=record.units,
        stalls=record.stalls,
        hotspots=hot_spots(kernel),
        source_location=record.source_location,
        operator=record.operator,
        uncounted=kernel.uncounted,
    )
