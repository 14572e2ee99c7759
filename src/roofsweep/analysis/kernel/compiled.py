"""What the binary says of a variant's kernels.

A profiler counts what was allocated, dynamic shared memory included, and the binary what the code uses. So the two are
never compared: if either side has a figure only from its binary, both sides use their binaries' figures.
"""

from roofsweep.analysis.cache import per_study
from roofsweep.model import BINARY, Compiled
from roofsweep.signals import FROM_BINARY, binary_basis
from roofsweep.store.read import Study


@per_study
def compiled_kernels(study: Study, variant: str) -> dict[str, Compiled]:
    return study.compiled(variant)


@per_study
def binary_bases(study: Study, variant: str, signal: str) -> dict[str, str]:
    """The basis of a signal, for the kernels that have it from the binary alone."""
    kernels = compiled_kernels(study, variant) if signal in FROM_BINARY else {}
    return {kernel: basis for kernel, own in kernels.items() if (basis := binary_basis(signal, own))}


@per_study
def binary_figures(study: Study, variant: str, signal: str) -> dict[str, float]:
    """The binary's figure for each kernel, even where the profiler gave one too."""
    kernels = compiled_kernels(study, variant)
    return {kernel: own.signals[signal] for kernel, own in kernels.items() if signal in own.signals}


def why_not_from_binary(study: Study, variant: str, signal: str) -> str | None:
    """The reason, if known, and the cure, where some of a variant's kernels lack a figure from the binary."""
    if signal not in FROM_BINARY:
        return None
    if signal == "spill_store_bytes" and compiled_kernels(study, variant):
        return "nvcc reports spills only in the build's log: add -Xptxas -v to `build`."
    return _hint(study, variant)


@per_study
def _hint(study: Study, variant: str) -> str | None:
    profile = study.profile(variant)
    return profile.hints.get(BINARY) if profile else None
