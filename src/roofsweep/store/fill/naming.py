"""The names of variants that come from existing results."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from roofsweep.files import ARCHIVE_ENDING
from roofsweep.store.fill.loading import Loaded
from roofsweep.store.fill.sources import Source
from roofsweep.store.variants import Run, VariantRuns, unique

_FILE_ENDINGS = re.compile(r"(\.pt\.trace)?\.[A-Za-z][\w-]*(\.gz)?$")


def under_prefix(prefix: str, entries: Iterable[VariantRuns], own_workloads: bool = False) -> list[VariantRuns]:
    """Puts the entries under the name `prefix`, which also becomes their workload unless they keep `own_workloads`."""

    def named(name: str) -> str:
        return ",".join(filter(None, (prefix, name)))

    return [
        VariantRuns(
            replace(variant, name=named(variant.name), workload=named(variant.workload) if own_workloads else prefix),
            [run._replace(alongside=run.alongside and named(run.alongside)) for run in runs],
        )
        for variant, runs in entries
    ]


def under_name(name: str, lots: Sequence[Sequence[Loaded]]) -> list[VariantRuns]:
    """The variants of one name. Each lot is what one path holds: several paths are repeats of each other."""
    entries = []
    for lot in lots:
        parts = default_names([loaded.source for loaded in lot]) if len(lot) > 1 else [""] * len(lot)
        for part, loaded in zip(parts, lot, strict=True):
            entries += under_prefix(name, under_prefix(part, loaded.entries))
    return as_repeats(entries)


def as_repeats(entries: Iterable[VariantRuns]) -> list[VariantRuns]:
    """Joins the entries that have the same name. The same file twice is still one run."""
    repeats: dict[str, VariantRuns] = {}
    for variant, runs in entries:
        known = repeats.setdefault(variant.name, VariantRuns(variant, [])).runs
        digests = {run.digest for run in known}
        known += [run for run in runs if run.digest is None or run.digest not in digests]
    return [VariantRuns(variant, _with_unique_names(runs)) for variant, runs in repeats.values()]


def default_names(sources: Sequence[Source]) -> list[str]:
    """Each source's file name without its ending, with as many of its folders as tell it from the others."""
    paths = [source.shown.absolute() for source in sources]
    stems = [stem(source) for source in sources]
    twins = Counter((path.parent, own) for path, own in zip(paths, stems, strict=True))
    parts = [
        [*path.parent.parts[1:], path.name if twins[path.parent, own] > 1 else own]
        for path, own in zip(paths, stems, strict=True)
    ]
    depths = [1] * len(parts)
    while True:
        names = ["-".join(own[-depth:]) for own, depth in zip(parts, depths, strict=True)]
        uses = Counter(names)
        deeper = [i for i, name in enumerate(names) if uses[name] > 1 and depths[i] < len(parts[i])]
        if not deeper:
            return unique(names)
        for index in deeper:
            depths[index] += 1


def stem(source: Source) -> str:
    name = source.shown.resolve().name if source.shown.name in ("", "..") else source.shown.name
    bare = (ARCHIVE_ENDING if source.path.is_dir() else _FILE_ENDINGS).sub("", name) or name
    return bare.encode(errors="replace").decode()


def _with_unique_names(runs: Sequence[Run]) -> list[Run]:
    return [run._replace(name=name) for run, name in zip(runs, unique(run.name for run in runs), strict=True)]
