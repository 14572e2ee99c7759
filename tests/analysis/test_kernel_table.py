import pytest

from roofsweep.analysis.kernel.table import kernel_table
from roofsweep.errors import StudyError
from roofsweep.model import Metric, MetricDefinition
from tests.support.counted import counted, kernel
from tests.support.studies import make_study


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    kernels = [
        kernel("gemm_nn[0]", 5e6, {"registers": 128}, fp32=90, dram=10),
        kernel("gemm_tn", 3e6, {"registers": 64}, fp32=10, dram=70),
        kernel("scale", 1e6, fp32=1, dram=85),
    ]
    for number, one in enumerate(kernels):
        one.metrics = [
            Metric(MetricDefinition("L2", "Write and Atomic", id="17.3.1"), 10 * number),
            Metric(MetricDefinition("L2", "Hits"), 50 + number),
            Metric(MetricDefinition("L1", "Hits"), number),
        ]
    study = make_study(tmp_path_factory.mktemp("table"), {"a": [counted(*kernels)]})
    return lambda **options: kernel_table(study, "a", **options)


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        (["name LIKE %GEMM%"], ["gemm_nn[0]", "gemm_tn"]),
        (["name like '%[0]'"], ["gemm_nn[0]"]),
        (["name NOT LIKE gemm%"], ["scale"]),
        (["name LIKE %gemm%", "dram_per_s > 500G"], ["gemm_tn"]),
        (["write and atomic>=10 and total_ns > 2ms"], ["gemm_tn"]),
        (["registers != 128"], ["gemm_tn"]),
        (["bound = dram-bound AND L2/Hits < 52"], ["gemm_tn"]),
        (["DRAM bandwidth (% of peak) > 80%"], ["scale"]),
        (["17.3.1 = 99"], []),
    ],
)
def test_filters_combine_and_a_missing_value_meets_none(table, where, kept):
    assert table(where=where)["kernel"].tolist() == kept


def test_any_metric_is_a_column_and_missing_values_sort_last(table):
    found = table(columns=["17.3.1"], sort="registers", ascending=True)
    assert found["kernel"].tolist() == ["gemm_tn", "gemm_nn[0]", "scale"]
    assert found["17.3.1"].tolist() == [10, 0, 20]
    assert found["registers"].isna().tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": ["registrs"]}, "Did you mean 'registers'"),
        ({"sort": "atomic"}, "Did you mean one of these. atomic_pct; Write and Atomic"),
        ({"columns": ["Hits"]}, "2 metrics are named 'Hits'.*L2/Hits; L1/Hits"),
        ({"where": ["registers"]}, "cannot be read"),
        ({"where": ["registers > many"]}, "'many' is not a number"),
        ({"where": ["name > 3"]}, "holds text"),
    ],
)
def test_a_bad_column_or_filter_says_what_would_do(table, options, message):
    with pytest.raises(StudyError, match=message):
        table(**options)
