"""A kernel's instruction mix, and how it ran."""

from typing import NamedTuple

from pandas import DataFrame

from roofsweep.analysis.kernel.diagnosis import Diagnosis, VariantDiagnosis
from roofsweep.analysis.kernel.instructions import MixLine
from roofsweep.store.read import Study
from roofsweep.views.captions import Caption, Note, Nothing, by_reason, failure_notes, subtitle

_COLUMNS = ("kernel", "part", *MixLine._fields, "value", "unit", "reason", "basis")


class InstructionMix(NamedTuple):
    """`no_mix` and `no_execution` stand in for the parts that the kernel lacks."""

    caption: Caption
    kernel: Diagnosis
    no_mix: str
    no_execution: str
    table: DataFrame


def instruction_mix(study: Study, variant: str, kernel: str | None = None) -> InstructionMix | Nothing:
    """The mix of `kernel`. Without one, that of the longest kernel with the most to show, and a table of all."""
    found = VariantDiagnosis(study, variant)
    kernels = [found.find(kernel)] if kernel else found.kernels
    no_mix, no_execution = (
        found.hint(topic, kernels[0] if kernel else None) for topic in ("instructions", "execution")
    )
    rows = [row for one in kernels for row in _rows(one, found.hint("instructions", one))]
    table = DataFrame(rows or [{"reason": no_mix}], columns=_COLUMNS)
    title = f"Instruction mix and execution: {variant}"
    shown = next((one for one in kernels if one.record.instructions), None) or next(
        (one for one in kernels if one.execution or one.record.units), None
    )
    if shown is None:
        return Nothing(Caption(title, subtitle(found.variant)), list(dict.fromkeys((no_mix, no_execution))), table)
    notes = [Note("Counts are instructions per launch. Bold marks the dominant data type.")] if shown.mix else []
    if len(kernels) > 1:
        notes.append(Note(f"This is the longest kernel that has these figures; all {len(kernels):,} are in the table."))
    if shown.mix:
        lacking = [one for one in kernels if not one.record.instructions]
        notes += by_reason([(one.times.label, found.hint("instructions", one)) for one in lacking], "No mix: ")
    caption = Caption(title, subtitle(found.variant, shown.times.label), failure_notes(found.variant) + notes)
    return InstructionMix(caption, shown, no_mix, no_execution, table)


def _rows(kernel: Diagnosis, reason: str) -> list[dict[str, object]]:
    record = kernel.record
    rows: list[dict[str, object]] = [
        *({"part": "mix"} | line._asdict() for line in kernel.mix),
        *({"part": "detail"} | line._asdict() for line in kernel.mix_detail),
        *({"part": "unit", "name": share.name, "pct": share.pct} for share in record.units),
        *({"part": "stall", "name": share.name, "pct": share.pct} for share in record.stalls),
        *({"part": "execution"} | fact._asdict() for fact in kernel.execution),
    ]
    if not record.instructions:
        rows.append({"part": "mix", "reason": reason})
    return [{"kernel": record.name} | row for row in rows]
