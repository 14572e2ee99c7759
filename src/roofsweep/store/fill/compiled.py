"""Adding to a run's kernels the facts that were read from its program's files."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from roofsweep.binaries.fitting import fitting, vendor_of
from roofsweep.binaries.record import DAMAGED, FILE_NAME, Contents, Entry
from roofsweep.model import BINARY, WHOLE_PROCESS, Compiled, Profile
from roofsweep.names import split_shape
from roofsweep.signals import FROM_BINARY
from roofsweep.store.fill.pairing import is_within, pair_names
from roofsweep.units import some


def add_compiled(profiles: Sequence[Profile], run_folder: Path) -> None:
    """Values from the profiler are kept. If it is known why a kernel gets no facts, the profile's hints say so."""
    try:
        entries, problems = Contents.read(run_folder / FILE_NAME)
    except FileNotFoundError:
        return
    except DAMAGED:
        entries, problems = [], [f"The run's {FILE_NAME} is damaged. Copy it again, or measure with --again."]
    by_symbol = defaultdict(list)
    for entry in entries:
        by_symbol[entry.symbol].append(entry)
    for profile in profiles:
        names = frozenset(split_shape(one.name)[0] for one in profile.kernels)
        symbols = _symbols(frozenset(by_symbol), names, profile.profiler)
        reasons = []
        for kernel in profile.kernels:
            symbol = symbols.get(split_shape(kernel.name)[0])
            chosen = _chosen(by_symbol[symbol], profile) if symbol else None
            if isinstance(chosen, Entry):
                signals = {name: chosen.signals[name] for name in FROM_BINARY if name in chosen.signals}
                filled = [name for name in signals if name not in kernel.signals]
                kernel.compiled = Compiled(
                    chosen.architecture, not profile.architecture, signals, filled, chosen.code, chosen.is_debug
                )
                kernel.signals = {**signals, **kernel.signals}
            elif kernel.name != WHOLE_PROCESS:
                reasons += [chosen] if chosen else problems
        if reasons:
            profile.hints = profile.hints | {BINARY: " ".join(list(dict.fromkeys(reasons))[:2])}


@lru_cache(maxsize=8)
def _symbols(symbols: frozenset[str], names: frozenset[str], profiler: str) -> dict[str, str]:
    """Maps the profiler's kernel names to symbols. It is cached, since a variant's runs all ask the same.

    A file also holds kernels that were not launched, so a namesake in it need not be the one that ran. Where a timer
    gives C++ signatures, a name without one is Triton's or `extern "C"`. Only a program's own trace may shorten names.
    """
    has_signatures = profiler != "trace" or any(re.search(r"[\w>]\(", name) for name in names)
    return {name: name for name in names & symbols} | {
        name: symbol
        for symbol, name in pair_names(symbols, names).items()
        if is_within(name, symbol) and not (has_signatures and name.isidentifier() and symbol.startswith("_Z"))
    }


def _chosen(entries: Sequence[Entry], profile: Profile) -> Entry | str:
    """The compilation that ran, or why that is not known."""
    built = sorted({entry.architecture for entry in entries})
    holds = f"The program holds machine code for {some(built)}"
    if profile.architecture:
        entries = fitting(entries, profile.architecture)
    elif profile.vendor:
        entries = [entry for entry in entries if vendor_of(entry.architecture) == profile.vendor]
    if not entries:
        return f"{holds}, which the device ({profile.architecture or profile.device}) does not run. Build for it."
    if len({entry.architecture for entry in entries}) > 1:
        return f"{holds}, and the timer does not say which the device runs. Build for one."
    if any(entry.signals != entries[0].signals for entry in entries):
        return "The program's files hold several kernels with the same name, and it is not known which ran."
    return entries[0] if len({entry.code for entry in entries}) == 1 else entries[0]._replace(code=None)
