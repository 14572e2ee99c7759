"""One kernel in full, in a terminal."""

from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from roofsweep.analysis.kernel.advice import Advice
from roofsweep.analysis.kernel.diagnosis import Diagnosis, VariantDiagnosis
from roofsweep.analysis.kernel.execution import rate_unit
from roofsweep.analysis.kernel.instructions import MixLine, with_rest
from roofsweep.analysis.kernel.memory import chart_caveats
from roofsweep.analysis.kernel.speed_of_light import SystemRow
from roofsweep.analysis.roofline.points import KernelRates, warnings_of
from roofsweep.model import Finding, Share
from roofsweep.names import quantity_label
from roofsweep.report.text.blocks import Block, Heading, Paragraph, for_terminal
from roofsweep.report.text.hotspots import hot_spot_blocks
from roofsweep.report.text.tables import plain
from roofsweep.report.text.variant import grid, speed_of_light_grid, time_grid
from roofsweep.units import MISSING, percent, prefixed

_DOMINANT = " (dominant)"
_MOST_ROWS = 12


def kernel_text(found: VariantDiagnosis, kernel: Diagnosis) -> RenderableType:
    """What to do comes first, and the tables behind it after."""
    parts = [for_terminal(_lead(found, kernel)), Text(), for_terminal([Heading("Advice")])]
    for position, advice in enumerate(kernel.advice, 1):
        parts += _advice(position, advice)
    if not kernel.advice:
        parts.append(Text("There is no advice for this kernel: no rule found evidence of a problem."))
    parts += [Text(), for_terminal(_tables(found, kernel))]
    if findings := kernel.findings:
        parts += [Text(), for_terminal([Heading(f"Findings of {found.profile.profiler}, in its own words")])]
        parts += [part for finding in findings for part in _finding(finding)]
    return Group(*parts)


def _lead(found: VariantDiagnosis, kernel: Diagnosis) -> Iterator[Block]:
    record, device = kernel.record, found.variant.device
    yield Heading(f"{kernel.times.label} in {found.variant.name}" + (f" on {device}" if device else ""))
    if found.variant.failure:
        yield Paragraph(found.why_empty)
    if record.name != kernel.times.label:
        yield Paragraph(record.name)
    if record.source_location:
        yield Paragraph(f"Source: {record.source_location}")
    yield time_grid([kernel.times])
    yield Heading("Bound")
    yield Paragraph(kernel.bound.sentence)
    rates = KernelRates(
        found.variant.name, *kernel.times[:2], kernel.times.total_ns, {r.quantity: r for r in record.rates}
    )
    yield from (Paragraph(f"Warning: {text}") for text in warnings_of([rates]))


def _tables(found: VariantDiagnosis, kernel: Diagnosis) -> Iterator[Block]:
    record = kernel.record
    yield from hot_spot_blocks(kernel)
    figures = [SystemRow(figure, 100) for figure in record.speed_of_light]
    sections: dict[tuple[str, str], list[Block]] = {
        ("Utilisation", "roofline"): list(_utilisation(kernel)),
        ("Speed of light", "speed_of_light"): [speed_of_light_grid(figures)] if figures else [],
        ("Memory, for one launch", "memory"): [*_memory(kernel), *map(Paragraph, chart_caveats(record))],
        ("Instruction mix, for one launch", "instructions"): _mix("class", kernel.mix)
        + _mix("name", kernel.mix_detail),
        ("Execution", "execution"): list(_execution(kernel)),
    }
    for (heading, topic), blocks in sections.items():
        yield Heading(heading)
        yield blocks[0] if blocks else Paragraph(f"{MISSING}. {found.hint(topic, kernel)}")
        for block in blocks[1:]:
            yield from (Paragraph(""), block)


def _utilisation(kernel: Diagnosis) -> Iterator[Block]:
    levels = {level.level: level for level in kernel.levels}
    rows = []
    for used in kernel.utilisation:
        unit, level = rate_unit(used.quantity), levels.get(used.quantity)
        rows.append(
            (
                quantity_label(used.quantity) + _DOMINANT * used.dominant,
                f"{used.basis} / {used.peak_basis or MISSING}",
                *(prefixed(value, unit) for value in used[1:3]),
                percent(used.pct_of_peak),
                *((percent(level.impact_pct), percent(level.share_pct)) if level else ("", "")),
            )
        )
    if rows:
        yield grid(("op or level", "count / roof", "rate", "roof", "of roof", "impact", "share"), rows, 2)


def _memory(kernel: Diagnosis) -> Iterator[Block]:
    if links := kernel.record.memory_links:
        rows = [
            (f"{near} - {far}", access, prefixed(requests), prefixed(size, "B"), prefixed(per_s, "B/s"))
            for near, far, access, requests, size, per_s in links
        ]
        yield grid(("link", "access", "requests", "bytes", "throughput"), rows, 2)
    if blocks := [block for block in kernel.record.memory_blocks if block.tier]:
        yield grid(
            ("block", "hits", "busy"), [(one.name, percent(one.hit_pct), percent(one.busy_pct)) for one in blocks]
        )


def _mix(header: str, lines: Sequence[MixLine]) -> list[Block]:
    shown = with_rest(lines, _MOST_ROWS)
    rows = [(line.name + _DOMINANT * line.dominant, prefixed(line.per_launch), percent(line.pct)) for line in shown]
    return [grid((header, "instructions", "share"), rows)] if rows else []


def _execution(kernel: Diagnosis) -> Iterator[Block]:
    if facts := kernel.execution:
        yield grid(("launch", "value"), [(fact.name, fact.shown) for fact in facts])
    yield from _shares("unit", "busy", kernel.record.units)
    yield from _shares("stall reason", "share", kernel.record.stalls)


def _shares(header: str, measure: str, shares: Sequence[Share]) -> Iterator[Block]:
    if largest := sorted(shares, key=lambda share: -share.pct)[: _MOST_ROWS // 2]:
        rows = [(share.name, percent(share.pct), share.description or "") for share in largest]
        yield grid((header, measure, "meaning"), rows)._replace(right=[measure])


def _title(text: str, gain_pct: float | None) -> Text:
    gain = f": could save up to {percent(gain_pct)} of its time" if gain_pct else ""
    return Text.assemble((plain(text), "bold"), gain)


def _advice(position: int, advice: Advice) -> list[RenderableType]:
    evidence = "; ".join(one.sentence for one in advice.evidence)
    details: list[RenderableType] = [Text(f"Evidence: {evidence}.")] if evidence else []
    details.append(Text(advice.change))
    if advice.sketch:
        details.append(Padding(Text(advice.sketch, "cyan"), (0, 0, 0, 2), expand=False))
    return [
        _title(f"{position}. {advice.title}", advice.gain_pct),
        Padding(Group(*details), (0, 0, 0, 3), expand=False),
    ]


def _finding(finding: Finding) -> list[RenderableType]:
    gain = f" (its estimate: {percent(finding.gain_pct)})" if finding.gain_pct else ""
    message = Padding(Text(plain(finding.message)), (0, 0, 0, 3), expand=False)
    return [Text.assemble((plain(finding.title), "bold"), gain), message]
