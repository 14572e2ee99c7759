"""Which variants to show where not all fit."""

from itertools import zip_longest

from roofsweep.analysis.compare.ranking import contests
from roofsweep.analysis.compare.steps import landmarks
from roofsweep.store.read import Study


def featured(study: Study, most: int) -> list[str]:
    """The steps of a range; each problem's best and its baseline; then the runners-up."""
    if len(study.variants) <= most:
        return list(study.variants)
    baselines = {pair.target: pair.baseline for pair in study.pairs}
    places = [place for tier in zip_longest(*(c.places for c in contests(study))) for place in tier if place]
    chosen = dict.fromkeys(landmarks(study))
    for place in sorted(places, key=lambda place: place.rank is None):
        baseline = baselines.get(place.variant)
        if baseline and not study.variants[baseline].disqualified and len(chosen) < most - 1:
            chosen[baseline] = None
        chosen[place.variant] = None
    return list(chosen)[:most]
