"""Which variants share a colour or a marker. It is the same in all of a study's figures."""

from typing import NamedTuple

from roofsweep.analysis.cache import per_study
from roofsweep.analysis.compare.featuring import featured
from roofsweep.analysis.compare.steps import landmarks
from roofsweep.analysis.roofline.charts import problems_of
from roofsweep.store.read import Study

SHAPES = 14

_FEATURED = 4


class Look(NamedTuple):
    """`colour` and `shape` are places in a palette. Variants that differ only in their problem share a `name`.

    One with no `shape` is drawn as one of a crowd.
    """

    name: str
    colour: int | None
    shape: int | None


@per_study
def variant_looks(study: Study, only: tuple[str, ...] | None = None) -> dict[str, Look]:
    """Where several workloads are swept, each has one colour, and the markers tell its variants apart.

    A figure of `only` a few variants gives each a marker, even if it is one of the crowd in the study's figures.
    """
    problems = problems_of(study, list(study.variants))
    charts = len(set(problems.values())) or 1
    chosen = _chosen(study, charts)
    if only and len(only) <= SHAPES * charts and not chosen.issuperset(only):
        chosen = set(only)
    names = {variant: without_problem(variant, problems.get(variant, "")) for variant in study.variants}
    shapes = dict(
        zip(dict.fromkeys(names[one] for one in study.variants if one in chosen), range(SHAPES), strict=False)
    )
    workloads = {name: variant.workload for name, variant in study.variants.items()}
    families = workloads if len(set(workloads.values())) > 1 else names
    coloured = dict.fromkeys(families[variant] for variant in study.variants if variant in chosen)
    colours = {family: place for place, family in enumerate(coloured)}
    return {
        variant: Look(name, colours.get(families[variant]), shapes.get(name) if variant in chosen else None)
        for variant, name in names.items()
    }


def without_problem(variant: str, problem: str) -> str:
    """A variant's name without the parameters in `problem`, which may also be another variant's name."""
    return ",".join(part for part in variant.split(",") if part not in problem.split(",")) or variant


def _chosen(study: Study, problems: int) -> set[str]:
    """The variants that get a marker: all if they fit, or else a few, since a large sweep's runners-up overlap."""
    most = min(len(landmarks(study)), SHAPES) or max(_FEATURED, 2 * problems)
    fits = len(study.variants) <= SHAPES * problems
    return set(study.variants if fits else featured(study, most))
