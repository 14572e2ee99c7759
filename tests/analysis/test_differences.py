import pytest

from roofsweep.analysis.compare.comparing import compare_pair
from roofsweep.analysis.compare.differences import differences
from roofsweep.model import Metric, MetricDefinition
from roofsweep.study.settings import Compare
from tests.support.comparisons import before_after, counter_run


def metric(name, value, unit=None, better=None):
    return Metric(MetricDefinition("Section", name, unit, better=better), value)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    old = [
        metric("hits", 50, "%", "higher"),
        metric("stalls", 0, better="lower"),
        metric("calm", 100),
        metric("debt", -4),
    ]
    new = [
        metric("hits", 75, "%", "higher"),
        metric("stalls", 8, better="lower"),
        metric("calm", 101),
        metric("debt", -2),
    ]
    old += [metric("size", 1, "kB"), metric("mode", "fast"), metric("gone", 1), metric("steady", 7)]
    new += [metric("size", 1000, "B"), metric("mode", "safe"), metric("gone", None), metric("steady", 7)]
    runs = ([counter_run(1e6, metrics=metrics)] for metrics in (old, new))
    return before_after(tmp_path_factory.mktemp("metrics"), *runs, compare=Compare(pins=["steady"]))


def found(study, **options):
    return differences(study, compare_pair(study, "before", "after").rows, **options)


def test_difference_percent_and_direction(study):
    rows = {row.metric: (row.difference, row.percent, row.change) for row in found(study).rows}
    assert rows["hits"] == (25, 50, "better")
    assert rows["stalls"] == (8, None, "worse")
    assert rows["debt"] == (2, 50, None)
    assert rows["mode"] == (None, None, None)


def test_what_one_side_lacks_or_has_in_another_unit_is_not_common(study):
    common, every = found(study).rows, found(study, common=False).rows
    extra = [(row.metric, row.baseline, row.target, row.difference) for row in every if row not in common]
    assert extra == [("size", 1, None, None), ("gone", 1, None, None), ("size", None, 1000, None)]


def test_pins_come_first_and_the_threshold_spares_them(study):
    result = found(study, pins=["ca*", "hitz"], threshold=0.05)
    assert [row.metric for row in result.rows] == ["calm", "steady", "hits", "stalls", "debt", "mode"]
    assert (result.hidden, result.warnings) == (2, ["The pin 'hitz' matches no metric. Did you mean 'hits'?"])
