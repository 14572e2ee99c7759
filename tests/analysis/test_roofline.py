import pytest

from roofsweep.analysis.roofline.charts import MOST_CHARTS, arrange
from roofsweep.analysis.roofline.moves import matches, moves
from roofsweep.analysis.roofline.points import kernel_rates, roof_warnings
from roofsweep.model import Rate
from roofsweep.study.settings import Plots
from tests.support.counted import counted, kernel
from tests.support.studies import make_study


def roofline(study):
    matched = matches(study, study.variants)
    kernels = [kernel for name in study.variants for kernel in kernel_rates(study, name)]
    return arrange(study, kernels, list(study.variants), [match[:2] for match in matched])


def scaled(profile, factor):
    for one in profile.kernels:
        one.rates = [rate._replace(roof=rate.roof._replace(per_s=rate.roof.per_s * factor)) for rate in one.rates]
    profile.roofs = [roof._replace(per_s=roof.per_s * factor) for roof in profile.roofs]
    return profile


def test_a_kernel_has_a_point_at_each_level_with_traffic(tmp_path):
    table = roofline(make_study(tmp_path, {"a": [counted(kernel(fp32=20, dram=50, l2=25, shared=0))]})).table()
    assert table[["level", "intensity", "ops_per_s", "pct_of_roof"]].to_numpy().tolist() == [
        ["dram", 4, 2e12, 50],
        ["l2", 2, 2e12, 25],
    ]


def test_each_kernel_is_on_the_chart_of_its_op_or_has_a_reason(tmp_path):
    kernels = [
        kernel("floats", fp32=20, int=30, dram=50),
        kernel("integers", fp32=0, int=30, dram=50),
        kernel("copy", fp32=0, inst=5, dram=50),
        kernel("cached", fp32=20, dram=0),
        kernel("blind"),
    ]
    study = make_study(tmp_path, {"a": [counted(*kernels, hints={"roofline": "Collect more."})]})
    table = roofline(study).table().set_index("kernel")
    assert table["op"].dropna().to_dict() == {"floats": "fp32", "integers": "int", "copy": "inst"}
    assert table["reason"].dropna().to_dict() == {
        "cached": "It moved no bytes at DRAM, so it has no intensity.",
        "blind": "No operations or bytes were counted. Collect more.",
    }


def test_the_op_and_the_levels_are_options(tmp_path):
    kernels = kernel("both", fp32=20, int=30, dram=50, l2=9), kernel("floats", fp32=20, int=0, l2=9)
    study = make_study(tmp_path, {"a": [counted(*kernels)]}, plots=Plots(op="int", levels=["l2"]))
    drawn, left_out = roofline(study).table().itertuples()
    assert (drawn.kernel, drawn.op, drawn.level) == ("both", "int", "l2")
    assert left_out.reason == "It does no integer work; it has a point with op `fp32`."


@pytest.mark.parametrize(
    ("after", "op", "roofs"), [({"fp32": 30}, "flop", {"fp64", "fp32"}), ({"fp32": 0}, "int", {"int"})]
)
def test_a_comparison_uses_one_op(tmp_path, after, op, roofs):
    runs = {
        "a": [counted(kernel("old", fp64=50, int=9, dram=5))],
        "b": [counted(kernel("new", int=9, dram=5, **after))],
    }
    (chart,) = roofline(make_study(tmp_path, runs)).charts
    assert (chart.op, len(chart.kernels)) == (op, 2)
    assert {roof.quantity for roof, _ in chart.roofs} >= roofs


@pytest.mark.parametrize("devices", [("Small", "Large"), (None, None)])
def test_each_device_has_its_own_chart_and_roofs(tmp_path, devices):
    runs = {
        name: [scaled(counted(kernel(fp32=20, dram=50), device=device), factor)]
        for name, device, factor in zip("ab", devices, (1, 3), strict=True)
    }
    charts = roofline(make_study(tmp_path, runs)).charts
    assert [(chart.kernels[0].kernel.variant, chart.roofs[0].roof.per_s) for chart in charts] == [
        ("a", 10e12),
        ("b", 30e12),
    ]


def test_a_device_at_two_clocks_has_both_roofs(tmp_path):
    runs = {name: [scaled(counted(kernel(fp32=20, dram=9)), f)] for name, f in (("a", 1), ("b", 1.02), ("slow", 0.5))}
    (chart,) = roofline(make_study(tmp_path, runs)).charts
    assert [(roof.per_s, whose) for roof, whose in chart.roofs if roof.quantity == "fp32"] == [
        (10e12, "a +1"),
        (5e12, "slow"),
    ]


def test_charts_beyond_the_room_keep_their_numbers(tmp_path):
    runs = {f"v{n}": [counted(kernel(fp32=20, dram=50), device=f"GPU {n}")] for n in range(MOST_CHARTS + 1)}
    found = roofline(make_study(tmp_path, runs))
    assert len(found.charts) == MOST_CHARTS
    assert (found.table()["intensity"].tolist(), found.table()["reason"].count()) == ([4] * len(runs), 1)


def test_an_arrow_gives_the_op_rate_only_where_the_work_changed(tmp_path):
    steps = {"a": (4e6, 10), "b": (2e6, 20), "c": (1e6, 10)}
    study = make_study(
        tmp_path, {name: [counted(kernel(ns=ns, fp32=pct, dram=9))] for name, (ns, pct) in steps.items()}
    )
    arrows = moves(roofline(study).charts[0], matches(study, study.variants))
    assert [move.label for move in arrows] == ["2.00x", "2.00x (op rate 0.50x)"]


def test_only_a_point_over_a_tenth_above_its_roof_is_warned_of(tmp_path):
    unroofed = kernel("unroofed")
    unroofed.rates = [Rate("fp16", 1e18, "measured")]
    study = make_study(tmp_path, {"a": [counted(kernel("near", dram=109), kernel("over", fp32=130), unroofed)]})
    (warning,) = roof_warnings(study, "a")
    assert warning.startswith("over is above the FP32 roof, at 130%")
