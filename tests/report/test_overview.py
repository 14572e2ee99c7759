import pytest

from roofsweep.store.variants import Declared
from roofsweep.study.settings import Compare
from tests.support.comparisons import WRONG_ANSWER, before_after, counter_run, repeats
from tests.support.screens import markdown, shown
from tests.support.studies import make_study, timed, variant


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    warned = Declared(warnings=["The fan was off."])
    variants = [
        (variant(f"tile={tile},n=64", declared=warned), [counter_run(ns, signals=signals), *repeats({"k": ns})])
        for tile, ns, signals in (
            (8, 2e6, {"coalescing_pct": 25}),
            (16, 1e6, {"coalescing_pct": 100}),
            (32, 1.005e6, {}),
            (64, 3e6, {}),
        )
    ]
    variants.append((variant("tile=128,n=64", failure=WRONG_ANSWER), []))
    return make_study(tmp_path_factory.mktemp("tiles"), variants, problem=["n"], compare=Compare(gate=True))


def test_the_terminal_says_which_is_fastest_whether_it_is_real_and_why(study):
    lines = shown(study)
    assert lines[0] == "n=64: tile=16,n=64 is fastest, tied with tile=32,n=64"
    assert lines[3:7] == [
        "1 tile=16,n=64 1 ms 2.00x 2.00 to 2.00 faster",
        "=2 tile=32,n=64 1 ms 1.99x 1.99 to 1.99 faster",
        "3 tile=8,n=64 2 ms baseline",
        "4 tile=64,n=64 3 ms 0.67x 0.67 to 0.67 slower",
    ]
    assert "- tile=16,n=64 against tile=8,n=64: 2.00x faster; coalescing 25% to 100%." in lines


def test_failures_warnings_and_the_gate_follow(study):
    text = markdown(study)
    assert "- tile=128,n=64 failed at check: wrong answer. Log: builds/1/check.log\n" in text
    assert text.count("The fan was off.") == 1
    assert "## Gate: failed, with 1 regression" in text
    assert str(study.path.parent / WRONG_ANSWER.log) in "".join(shown(study))


def test_the_markdown_links_the_other_artifacts(study):
    for name in ("roofline.png", "speed-of-light.png", "comparison.png", "sweep.png", "report.html"):
        assert f"]({name})" in markdown(study)


def test_a_large_study_is_capped_and_keeps_its_baseline(tmp_path):
    lines = shown(make_study(tmp_path, {f"t={t}": [timed({"k": 1e9 / t})] for t in range(1, 61)}))
    assert len(lines) < 20
    assert "60 t=1 1 s baseline" in lines
    assert "- sweep.csv and comparison.csv have 49 more variants." in lines


def test_unrelated_programs_get_no_speed_up(tmp_path):
    text = " ".join(shown(before_after(tmp_path, [timed({"gemm": 9e6, "bias": 1e6})], [timed({"stencil": 1e6})])))
    assert text.startswith("No winner, as the variants seem to be different programs")
    assert "faste" not in text


def test_a_variant_with_no_partner_is_named(tmp_path):
    study = make_study(tmp_path, {name: [timed({"k": 1e6})] for name in ("a,n=1", "b,n=1", "b,n=2")}, problem=["n"])
    assert "b,n=2: Not compared: no baseline variant has the same parameters." in markdown(study)


def test_names_are_text(tmp_path):
    study = make_study(tmp_path, {"a": [timed({"k": 2e6})], "[red]<img>|\x1b": [timed({"k": 1e6})]})
    assert shown(study)[0] == "[red]<img>| is fastest, unreplicated"
    assert "<img>" not in markdown(study)
    assert "\x1b" not in markdown(study)


def test_a_tie_of_single_runs_is_unreplicated_and_specks_are_not_listed(tmp_path):
    lines = shown(before_after(tmp_path, [timed({"k": 1e9, "speck": 2e3})], [timed({"k": 0.999e9, "speck": 1e3})]))
    assert lines[0] == "after is fastest, tied with before, unreplicated"
    assert "speck" not in " ".join(lines)


def test_a_kernel_that_is_launched_less_often_is_not_called_faster(tmp_path):
    study = before_after(tmp_path, [timed({"k": [1e6] * 4, "j": 18e6})], [timed({"k": [1.25e6] * 2, "j": 9e6})])
    assert "- k, 1.5 ms less per run: 0.80x per launch, 1.60x summed, unreplicated" in markdown(study)


def test_a_quick_look_at_a_large_study_leaves_the_gate_to_the_summary(study, tmp_path):
    large = make_study(tmp_path, {f"t={t}": [timed({"k": 1e6 * t})] for t in range(1, 103)}, compare=Compare(gate=True))
    assert shown(large, quick=True)[-1] == "- summary.md has its outcome for the 101 comparisons."
    assert "Gate: failed, with 101 regressions" in markdown(large)
    assert "Gate: failed, with 1 regression" in shown(study, quick=True)
