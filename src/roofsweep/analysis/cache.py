"""What several artifacts share is worked out once for each open study."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from roofsweep.model import HotSpots
from roofsweep.store.read import Study
from roofsweep.store.records import Shown

_P = ParamSpec("_P")
_T = TypeVar("_T")

_UNKNOWN: Any = object()


def per_study(function: Callable[Concatenate[Study, _P], _T]) -> Callable[Concatenate[Study, _P], _T]:
    """Caches a function's results for each study. They are shared, so callers must not change them."""

    @wraps(function)
    def cached(study: Study, /, *args: _P.args, **kwargs: _P.kwargs) -> _T:
        key = cached, args, *kwargs.items()
        # One look-up, since a key of many runs is slow to hash.
        if (found := study.results.get(key, _UNKNOWN)) is _UNKNOWN:
            found = study.results[key] = function(study, *args, **kwargs)
        result: _T = found
        return result

    return cast("Callable[Concatenate[Study, _P], _T]", cached)


def remember(
    result: _T, function: Callable[Concatenate[Study, _P], _T], study: Study, /, *args: _P.args, **kwargs: _P.kwargs
) -> None:
    """Gives a `per_study` function the result of a call, where that is known from an earlier run."""
    study.results[function, args, *kwargs.items()] = result


@per_study
def shown_kernels(study: Study, variant: str) -> list[Shown]:
    """Cached, since both the roofline and the causes of a change read these for every variant."""
    return study.shown(variant)


@per_study
def hot_lines(study: Study, variant: str) -> dict[str, HotSpots]:
    """Cached, since every pair that a variant is in asks for these."""
    return study.hot_lines(variant)
