import pytest

from roofsweep.analysis.compare.featuring import featured
from roofsweep.analysis.compare.ranking import contests
from roofsweep.model import Kernel, Launch, Metric, MetricDefinition, Profile
from roofsweep.study.settings import Plots
from roofsweep.views.frames import ranking
from roofsweep.views.sweep import sweep, sweep_table
from tests.support.comparisons import NOISY, WRONG_ANSWER, counter_run, repeats
from tests.support.studies import make_study, timed, variant


@pytest.fixture(scope="module")
def tiles(tmp_path_factory):
    times = {1: {8: 4, 16: 1.01, 32: 1, 64: 0.1}, 2: {8: 40, 16: 10, 32: 20, 64: 30}}
    variants = [
        (variant(f"tile={tile},n={n}", failure=WRONG_ANSWER if ms < 1 else None), repeats({"k": ms * 1e6}, NOISY))
        for n, own in times.items()
        for tile, ms in own.items()
    ]
    return make_study(tmp_path_factory.mktemp("tiles"), variants, problem=["n"], origin="sweep")


def test_each_problem_has_its_own_best_and_ties(tiles):
    frame = ranking(tiles)
    assert list(frame.variant[frame.best]) == ["tile=32,n=1", "tile=16,n=2"]
    assert list(frame.variant[frame.tied]) == ["tile=16,n=1"]
    second = frame[frame.problem == "n=2"]
    assert (list(second["rank"]), list(second.times_best)) == ([1, 2, 3, 4], pytest.approx([1, 2, 3, 4]))
    assert ((second.low_ns < second.time_ns) & (second.time_ns < second.high_ns)).all()


def test_a_failed_variant_is_shown_and_never_ranked(tiles):
    failed = ranking(tiles).set_index("variant").loc["tile=64,n=1"]
    assert (failed.status, failed.stage, failed.reason, failed.log) == ("failed", *WRONG_ANSWER[:3])
    assert failed[["rank", "time_ns"]].isna().all()


def test_the_featured_are_the_best_and_their_baselines(tiles):
    assert featured(tiles, 4) == ["tile=8,n=1", "tile=32,n=1", "tile=8,n=2", "tile=16,n=2"]
    assert featured(tiles, 1) == ["tile=32,n=1"]
    assert featured(tiles, 8) == list(tiles.variants)


def test_single_runs_tie_only_within_the_threshold(tmp_path):
    frame = ranking(
        make_study(tmp_path, {name: [timed({"k": ns})] for name, ns in (("a", 1e6), ("b", 1.01e6), ("c", 1.1e6))})
    )
    assert list(frame.tied) == [False, True, False]
    assert frame.low_ns.isna().all()


def test_a_report_is_ranked_with_the_other_sides_counter_run(tmp_path):
    study = make_study(tmp_path, {"old": [counter_run(2e6)], "new": [counter_run(3e6), *repeats({"k": 1e6})]})
    assert ranking(study)[["variant", "mode"]].to_numpy().tolist() == [["old", "counters"], ["new", "counters"]]


def test_a_report_is_not_ranked_against_timing_runs(tmp_path):
    study = make_study(tmp_path, {"old": [counter_run(1e6)], "a": repeats({"k": 2e6}), "b": repeats({"k": 3e6})})
    places = contests(study)[0].places
    assert [(place.variant, place.rank) for place in places] == [("a", 1), ("b", 2), ("old", None)]
    assert "only a counter run" in places[-1].note


@pytest.mark.parametrize(
    ("other", "has_best"),
    [
        (timed({"gemm": 1e6, "fill": 10}), True),
        (timed({"stencil": 1e6, "fill": 10}), False),
        (timed({"gemm": 1e6, "fill": 10}, device="Other GPU"), True),
    ],
)
def test_imports_of_unrelated_programs_have_no_best(tmp_path, other, has_best):
    (contest,) = contests(make_study(tmp_path, {"a": [timed({"gemm": 2e6, "fill": 10})], "b": [other]}))
    assert contest.places[0].best == has_best
    assert bool(contest.doubt) != has_best
    assert any("several devices" in warning for warning in contest.warnings) == (other.device == "Other GPU")


def test_the_sweep_table_keeps_a_parameter_apart_from_its_own_columns(tmp_path):
    table = sweep_table(make_study(tmp_path, {f"rank={rank}": [timed({"k": 1e6 / rank})] for rank in (4, 8)}))
    assert table[["rank", "param_rank"]].to_numpy().tolist() == [[1, 8], [2, 4]]


def test_a_swept_metric_is_weighted_by_time(tmp_path):
    hits = MetricDefinition("Cache", "hit rate", "%")
    kernels = [
        Kernel(name, [Launch(ns)], metrics=[Metric(hits, pct)]) for name, ns, pct in (("a", 3e6, 80), ("b", 1e6, 40))
    ]
    study = make_study(tmp_path, {"t=1": [Profile("ncu", kernels)]})
    found, missed = (sweep(study.with_settings(plots=Plots(metric=name))) for name in ("hit rate", "hit rat"))
    assert ([point.value for point in found.points], found.unit) == ([70], "%")
    assert missed.note.startswith("Time is shown, since no variant has the metric 'hit rat'")


def test_two_traces_do_not_unrank_many_imported_reports(tmp_path):
    runs = {name: [counter_run(1e6)] for name in "abc"} | {name: [timed({"k": 2e6})] for name in "de"}
    (contest,) = contests(make_study(tmp_path, runs, origin="import"))
    assert [place.rank for place in contest.places] == [1, 2, 3, 4, 5]
    assert "mixes counter runs and timing runs" in contest.warnings[0]
