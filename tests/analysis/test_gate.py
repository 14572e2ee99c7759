import pytest

from roofsweep.analysis.compare.gate import gate
from roofsweep.model import Metric, MetricDefinition
from roofsweep.study.settings import Compare, Limit
from tests.support.comparisons import NOISY, WRONG_ANSWER, before_after, counter_run, repeats, rows
from tests.support.studies import make_study, timed, variant

MS = 1e6


def said(remarks):
    return " ".join(map(str, remarks))


@pytest.mark.parametrize(
    ("after", "status"),
    [
        pytest.param({"big": 90 * MS, "small": 5 * MS, "tiny": MS / 10}, 0, id="unchanged"),
        pytest.param({"big": 99 * MS, "small": 5 * MS, "tiny": MS / 10}, 3, id="the total"),
        pytest.param({"big": 80 * MS, "small": 6 * MS, "tiny": MS / 10}, 3, id="a kernel behind a better total"),
        pytest.param({"big": 90 * MS, "small": 5 * MS, "tiny": MS / 5}, 0, id="a kernel under 1%"),
        pytest.param({"big": 80 * MS, "small": 5 * MS, "tiny": 2 * MS}, 3, id="a kernel that grew past 1%"),
        pytest.param({"big": 80 * MS, "small": 5 * MS, "tiny": MS / 10, "new": 20 * MS}, 3, id="work moved"),
    ],
)
def test_what_trips_the_gate(tmp_path, after, status):
    study = before_after(tmp_path, repeats({"big": 90 * MS, "small": 5 * MS, "tiny": MS / 10}), repeats(after))
    assert gate(study).exit_status == status


def test_a_marginal_kernel_among_many_passes_by_holms_correction(tmp_path):
    old = {f"k{number}": MS for number in range(20)}
    study = before_after(tmp_path, repeats(old, NOISY), repeats(old | {"k0": 1.08 * MS}, NOISY))
    outcome = gate(study)
    assert (rows(study)["k0"].verdict, outcome.exit_status) == ("slower", 0)
    assert "Holm's correction for 21 tests: k0 1.08x slower" in said(outcome.warnings)


def test_a_lone_kernel_is_not_tested_twice(tmp_path):
    study = before_after(tmp_path, repeats({"k": MS}, NOISY), repeats({"k": 1.072 * MS}, NOISY))
    assert 0.0125 < rows(study)["k"].p_slower < 0.025
    assert len(gate(study).regressions) == 1


def test_a_lone_kernel_whose_median_and_sum_are_both_slower_is_one_regression(tmp_path):
    study = before_after(tmp_path, repeats({"k": [MS, MS, 1.1 * MS]}), repeats({"k": [2 * MS] * 3}))
    assert [(row.verdict, round(1 / row.speedup, 2)) for row in rows(study).values()] == [
        ("slower", 1.94),
        ("slower", 2),
    ]
    assert said(gate(study).regressions) == "after: (total) 1.94x slower."


def test_inconclusive_passes_with_a_warning(tmp_path):
    outcome = gate(before_after(tmp_path, repeats({"k": MS}, NOISY), repeats({"k": 1.04 * MS}, NOISY)))
    assert outcome.exit_status == 0
    assert "inconclusive, which passes" in said(outcome.warnings)


@pytest.mark.parametrize(("factor", "status"), [(1.03, 3), (1.02, 0), (0.5, 0)])
def test_single_runs_go_by_the_plain_ratio_and_say_so(tmp_path, factor, status):
    outcome = gate(before_after(tmp_path, [timed({"k": MS})], [timed({"k": factor * MS})]))
    assert outcome.exit_status == status
    assert "plain ratio" in said(outcome.warnings)


@pytest.mark.parametrize("runs", [1, 5])
def test_fewer_longer_launches_pass_only_if_they_do_the_job_together(tmp_path, runs):
    """A harness that fills a fixed time makes just this of a kernel that became twice as slow."""
    old, new = (repeats({"k": times})[:runs] for times in ([MS] * 8, [2 * MS] * 4))
    statuses = [
        gate(before_after(tmp_path, old, new, objective=objective)).exit_status
        for objective in (None, "kernel_time", "launch_time")
    ]
    assert statuses == [1, 0, 3]


@pytest.mark.parametrize(
    "variants",
    [
        pytest.param([(variant("a"), repeats({"k": MS}))], id="one variant"),
        pytest.param(
            [(variant("a"), repeats({"k": MS})), (variant("b", failure=WRONG_ANSWER), [])], id="target failed"
        ),
        pytest.param(
            [(variant("a", failure=WRONG_ANSWER), []), (variant("b"), repeats({"k": MS}))], id="baseline failed"
        ),
        pytest.param([(variant(name), repeats({"k": MS})) for name in ("a,n=1", "b,n=1", "b,n=2")], id="no partner"),
        pytest.param([(variant(name), repeats({"k": 0})) for name in "ab"], id="nothing timed"),
        pytest.param([(variant(name), repeats({"k": MS}, failed_launches=1)) for name in "ab"], id="launches failed"),
    ],
)
def test_a_broken_measurement_or_nothing_to_compare_is_never_a_pass(tmp_path, variants):
    assert gate(make_study(tmp_path, variants)).exit_status == 1


def test_only_the_pairs_asked_for_are_judged(tmp_path):
    study = make_study(tmp_path, {name: repeats({"k": ms * MS}) for name, ms in (("a", 2), ("b", 1), ("c", 3))})
    statuses = [gate(study, pairs).exit_status for pairs in (None, [("a", "b")], [("b", "a")], [("a", "a")], [])]
    assert statuses == [3, 0, 3, 1, 1]


@pytest.mark.parametrize(
    ("metric", "limit", "status", "text"),
    [
        ("registers", Limit(max=44), 0, ""),
        ("registers", Limit(max=43), 3, "after: k registers is 44, above the limit of 43."),
        ("registers", Limit(min=48), 3, "below the limit of 48"),
        ("registers", Limit(growth=0.1), 0, ""),
        ("registers", Limit(growth=0.05), 3, "up from 40 by more than 5%"),
        ("spills", Limit(growth=0.5), 3, "spills is 16, up from 0"),
        ("regisetrs", Limit(max=64), 1, "'regisetrs' cannot be checked"),
    ],
)
def test_limits_hold_signals_and_vendor_metrics(tmp_path, metric, limit, status, text):
    spills = MetricDefinition("Memory", "spills")
    old, new = (
        [counter_run(MS, signals={"registers": registers}, metrics=[Metric(spills, count)])]
        for registers, count in ((40, 0), (44, 16))
    )
    outcome = gate(before_after(tmp_path, old, new, compare=Compare(limits={metric: limit})))
    assert outcome.exit_status == status
    assert text in said(outcome.regressions + outcome.broken)
