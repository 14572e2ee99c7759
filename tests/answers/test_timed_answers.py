"""What the light timers, the clock and printed numbers can and cannot say."""

import pytest

from roofsweep import open_study
from roofsweep.analysis.kernel.diagnosis import VariantDiagnosis
from roofsweep.model import WINDOW, Kernel, Launch, Profile, Rate
from roofsweep.store.fill.printed import printed_metrics
from roofsweep.store.query import view
from roofsweep.store.variants import step_of
from tests.support.commands import roofsweep
from tests.support.comparisons import before_after, repeats, rows
from tests.support.screens import shown
from tests.support.studies import make_study, timed


@pytest.mark.parametrize("objective", [None, "kernel_time"])
@pytest.mark.parametrize("launches", [8, 12])
def test_the_launches_that_fit_a_window_neither_win_nor_lose(tmp_path, objective, launches):
    sides = (repeats({"k": [1e6] * count}, settings={WINDOW: "yes"}) for count in (10, launches))
    study = before_after(tmp_path, *sides, objective=objective)
    said = " ".join(shown(study))
    assert said.startswith("No winner, as launch counts differ between traces")
    assert "launch_time" in said
    assert "kernel_time" not in said
    assert {row.verdict for row in rows(study).values()} == {"inconclusive"}
    roofsweep("compare", tmp_path, "before", "after", "--gate", status=1)
    assert "1.00x per launch, same" in roofsweep("compare", tmp_path, "before", "after", "--objective", "launch_time")


@pytest.mark.parametrize(("copy_ns", "warning"), [(2000, "Most of"), (100, "Over 5% of"), (10, None)])
def test_the_runtimes_copies_count_but_are_named_and_get_no_advice(tmp_path, copy_ns, warning):
    run = timed({"__amd_rocclr_copyBuffer": copy_ns, "gemm": 1000})
    for kernel in run.kernels:
        kernel.signals = {"blocks": 1, "compute_units": 100}
    study = make_study(tmp_path, {"a": [run]})
    assert study.runs("a")[0].total_ns == copy_ns + 1000
    assert [text.partition(" the time is in ROCm's")[0] for text in study.variant("a").warnings] == [warning] * bool(
        warning
    )
    assert [one.times.label for one in VariantDiagnosis(study, "a").kernels if one.advice] == ["gemm"]
    assert view(study, "advice").kernel.tolist() == ["gemm"]


@pytest.mark.parametrize(("timed_ranks", "counted_ranks"), [(1, 2), (2, 1), (2, 2)])
def test_tools_that_divide_a_program_differently_keep_their_own_figures(tmp_path, timed_ranks, counted_ranks):
    """Four launches in all, of 3 µs under the timer and 4 µs under the counters."""
    timing = [timed({"k": [3000] * (4 // timed_ranks)}, profiler="nsys", rank=rank) for rank in range(timed_ranks)]
    kernel = Kernel("k", [Launch(4000)] * (4 // counted_ranks), [Rate("fp32", 1e12, "measured")])
    counters = [Profile("ncu", [kernel], device="Test GPU", rank=rank) for rank in range(counted_ranks)]
    study = make_study(tmp_path, {"a": [timing, counters]})
    assert [row[2:4] for row in study.kernel_rows("a")] == [(4 / timed_ranks, 12_000 / timed_ranks)]
    assert study.work(["a"], ["fp32"])["a"]["fp32"].a_launch == pytest.approx(4e6)
    assert ("number of ranks differs" in " ".join(study.variant("a").warnings)) == (timed_ranks != counted_ranks)


@pytest.mark.parametrize(
    "command",
    [("show",), ("show", "before"), *(("compare", "before", "after", "--format", form) for form in ("table", "md"))],
)
def test_a_profiles_warning_is_printed_once(tmp_path, command):
    before_after(tmp_path, *(repeats({"k": ns}, warnings=["These are not GPU times."]) for ns in (2e6, 1e6)))
    assert roofsweep(command[0], tmp_path, *command[1:]).count("These are not GPU times.") == 1


def test_the_only_ranked_variant_is_not_the_best(tmp_path):
    before_after(tmp_path, repeats({"k": 2e6}), repeats({"k": 1e6}, aborted=True))
    with open_study(tmp_path) as study:
        assert study.ranking().best.tolist() == [False, False]


@pytest.mark.parametrize(("text", "step"), [("8", 1), ("8.000", 0.001), ("1.2e3", 100), ("1,200.50", 0.01)])
def test_a_number_is_exact_to_its_last_printed_digit(tmp_path, text, step):
    (tmp_path / "log").write_text(f'rate {text}\n{{"p50": {text.replace(",", "")}}}\n')
    found = printed_metrics(tmp_path / "log", "", {"rate": {"pattern": r"rate (\S+)"}, "p50": {}})
    assert [found[step_of(name)].value for name in ("rate", "p50")] == pytest.approx([step, step])


def test_a_steady_number_with_trailing_zeros_is_gated(project):
    metrics = "metrics: {ms: {pattern: 'took (\\S+)', better: lower}}\nobjective: ms\nrepeats: 3"
    project.write("sweep.yaml", f"profiler: wall\nrun: echo took {{ms}}.000\nmatrix: {{ms: [4, 5]}}\n{metrics}")
    project.measure()
    assert "1.25x worse in ms" in roofsweep("compare", project.results, "ms=4", "ms=5", "--gate", status=3)
    assert project.query("SELECT DISTINCT metric FROM run_metrics ORDER BY 1") == [("ms",), ("wall_ns",)]
    project.edit("(\\S+)", "(\\d)\\.")
    project.measure()
    said = roofsweep("compare", project.results, "ms=4", "ms=5")
    assert ("inconclusive" in said, "too few digits" in said, "would settle" in said) == (True, True, False)


@pytest.mark.parametrize(
    ("pattern", "line", "expected"),
    [
        (r"rate ([\d.]+)", "rate 1.2e+06", None),
        (r"rate ([\d.]+)", "rate 1,200.5", None),
        (r"(\d+) items/s", "12.7 items/s", None),
        (r"([\d.]+) items/s", "1.2e+06 items/s", None),
        (r"rate (\d+)", "gemm2 rate 12. Done", 12),
        (r"rate (-?[\d.]+)", "rate -1.5, 200 items", -1.5),
        (r"(\d+) ms", "step-12 ms", 12),
        (r"^\d+,(\d+)", "64,128,256", 128),
        (r"^(\d+),", "64,128,256", 64),
    ],
)
def test_a_part_of_a_number_is_not_taken_for_it(tmp_path, pattern, line, expected):
    (tmp_path / "log").write_text(f"7.5\n{line}\n")
    value, problem = printed_metrics(tmp_path / "log", "", {"rate": {"pattern": pattern}})["rate"]
    assert (value, "only a part of" in (problem or "")) == (expected, expected is None)


def test_a_limit_holds_for_a_printed_number(project):
    sweep = "profiler: wall\nrun: echo 10.00 {error}\nmatrix: {error: [1, 5, 6, none]}\nrepeats: 2\nobjective: ms\n"
    metrics = "metrics: {ms: {pattern: '^(10\\S+)', better: lower}, error: {pattern: '^10\\S+ (.+)'}}\n"
    project.write("sweep.yaml", sweep + metrics + "compare: {limits: {error: 5}}")
    project.measure()
    compare = ("compare", "--gate", project.results, "error=1")
    roofsweep(*compare, "error=5")
    assert "error is 6, above the limit of 5" in roofsweep(*compare, "error=6", status=3)
    assert "a run did not print it" in roofsweep(*compare, "error=none", status=1)
