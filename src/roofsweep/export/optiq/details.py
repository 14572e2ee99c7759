"""What Optiq shows as text: the names of workloads and kernels, and its Workload Details."""

import json
from collections.abc import Iterator, Mapping, Sequence

from roofsweep.export.optiq.roofline import without_slot
from roofsweep.export.optiq.workload import Workload
from roofsweep.model import Kernel, Roof
from roofsweep.names import labels, quantity_label
from roofsweep.units import counted, is_missing

# Optiq holds a kernel's least, greatest, mean and median duration in 32 bits.
_LONGEST_NS = 2**32 - 1
# Over three days. A damaged timestamp can give a duration that no 64-bit sum would hold.
MOST_NS = 2**48
_COUNTED = ("measured", "derived")


def workload_names(workloads: Sequence[Workload]) -> list[str]:
    taken = {workload.variant.name for workload in workloads}
    names = []
    for workload in workloads:
        name = workload.variant.name
        while workload.variant.failure and name in taken:
            name += " (failed)"
        taken.add(name)
        names.append(name)
    return names


def kernel_name(kernel: Kernel) -> str:
    """Optiq cannot qualify a number, so the name does. Marks come first, since long names are cut at the end."""
    marks = []
    counts = [launch.launches for launch in kernel.launches]
    if any(count != 1 for count in counts):
        launches = "all launches" if None in counts else counted(sum(filter(None, counts)), "launch")
        marks.append(f"{launches} as {'one' if len(counts) == 1 else len(counts)}")
    longest = max(launch.duration_ns for launch in kernel.launches)
    if longest > MOST_NS:
        marks.append("over 4.29 s: read only table 100.1")
    elif round(longest) > _LONGEST_NS:
        marks.append("over 4.29 s: read only the total")
    if bases := sorted({rate.basis for rate in kernel.rates if rate.per_s and rate.basis not in _COUNTED}):
        marks.append(f"{' and '.join(bases)} work")
    return f"[{'; '.join(marks)}] {kernel.name}" if marks else kernel.name


def system_json(workload: Workload) -> str:
    """Under rocprof-compute's names, so that the file can be imported again."""
    profile = workload.profile
    described = {
        "gpu_model": profile.device,
        "gpu_arch": profile.architecture,
        "vendor": profile.vendor,
        "hostname": profile.host,
        "timestamp": profile.started,
        "command": profile.command,
    }
    return _json(described | profile.system)


def config_json(workload: Workload, ceilings: Mapping[str, Roof], notes: Sequence[str]) -> str:
    variant, profile = workload.variant, workload.profile
    described: dict[str, object] = {
        "variant": variant.name,
        "failure": variant.failure and f"{variant.failure.stage}: {variant.failure.reason}",
        "profiler": profile.profiler or None,
        "profiler version": profile.tool_version,
    }
    described |= {f"parameter {name}": written for name, written in variant.written.items()}
    for kind, texts in (("note", [*notes, *_notes(workload, ceilings)]), ("warning", variant.warnings)):
        described |= {f"{kind} {number}": text for number, text in enumerate(texts, 1)}
    for key, roof in ceilings.items():
        described[f"roof {key}"] = ", ".join(filter(None, (quantity_label(roof.quantity), roof.basis, roof.note)))
    return _json({**profile.settings, **profile.conditions, **described})


def _notes(workload: Workload, ceilings: Mapping[str, Roof]) -> Iterator[str]:
    profile = workload.profile
    if profile.kernels:
        run = "the counter run" if profile.mode == "counters" else "one timing run"
        run = "counter runs of a few launches of the longest kernels" if profile.confined_to else run
        yield f"Dispatches are those of {run}. The times of the study's ranking are in table 100.1."
    if absent := sorted(workload.times.keys() - {kernel.name for kernel in profile.kernels}):
        shown = ", ".join(labels(absent[:3]).values()) + (", ..." if absent[3:] else "")
        why = "`top` did not collect their counters" if profile.confined_to else "that run does not launch them"
        yield f"Left out, because {why}: {counted(len(absent), 'kernel')} ({shown})."
    if ceilings and not workload.has_amd_metrics:
        yield "The roofline's labels are AMD's: HBM is DRAM, LDS shared memory, VALU vector and MFMA matrix work."
    if ceilings and (missing := without_slot(workload)):
        yield f"The roofline has no ceiling for {', '.join(missing)}. See table 100.2."
    if not ceilings and any(kernel.rates for kernel in profile.kernels):
        yield "There is no roofline, for which Optiq needs a bandwidth roof and a floating-point roof."


def _json(pairs: Mapping[str, object]) -> str:
    """One NaN would empty Optiq's whole panel."""
    return json.dumps({key: value for key, value in pairs.items() if not is_missing(value)}, allow_nan=False)
