import json

import pytest

from roofsweep import open_study
from tests.support.commands import imported, roofsweep, trace


def torch_trace(path, *launches):
    """Each launch is an operator, its kernel, and that one's microseconds."""
    events = []
    for number, (operator, kernel, us) in enumerate(launches, 1):
        host = {"ph": "X", "pid": 1, "tid": 1, "args": {"correlation": number}}
        events += [
            host | {"cat": "cpu_op", "name": operator, "ts": 1000 * number, "dur": 50, "args": {}},
            host | {"cat": "cuda_runtime", "name": "cudaLaunchKernel", "ts": 1000 * number + 10, "dur": 5},
            host | {"cat": "kernel", "name": kernel, "pid": 0, "tid": 7, "ts": 1000 * number + 100, "dur": us},
        ]
    path.write_text(json.dumps({"traceEvents": events}))
    return path


def test_operators_sum_their_kernels_and_split_one_that_they_share(tmp_path):
    old = torch_trace(
        tmp_path / "old.json", ("aten::mm", "gemm", 100), ("aten::addmm", "gemm", 300), ("aten::add", "add", 9)
    )
    new = torch_trace(
        tmp_path / "new.json", ("aten::mm", "gemm", 100), ("aten::addmm", "gemm", 90), ("aten::addmm", "bias", 10)
    )
    with open_study(imported(tmp_path / "s", old, new, "--objective", "kernel_time")) as study:
        rows = study.compare("old", "new", by="operator").set_index("label")
    assert rows.speedup.dropna().to_dict() == pytest.approx({"(total)": 409 / 200, "aten::addmm": 3, "aten::mm": 1})
    assert rows.verdict["aten::add"] == "removed"
    assert "aten::addmm sum per run 300 µs 100 µs 3.00x" in roofsweep(
        "compare", tmp_path / "s", "old", "new", "--by", "operator"
    )


def test_a_profile_without_operators_says_what_it_takes(tmp_path):
    imported(tmp_path / "s", trace(tmp_path / "a.json", k=1), trace(tmp_path / "b.json", k=2))
    assert "PyTorch trace" in roofsweep("compare", tmp_path / "s", "a", "b", "--by", "operator", status=2)


def test_the_resnet_pair_differs_by_kernel_and_not_by_operator(tmp_path, corpus):
    sides = (f"{side}={corpus}/trace/kineto/resnet50_v100_{side}_*" for side in ("before", "after"))
    with open_study(imported(tmp_path, *sides)) as study:
        by_kernel, by_operator = (study.compare("before", "after", by=by) for by in ("kernel", "operator"))
    assert by_kernel.summed_speedup.min() < 0.2
    assert by_operator.speedup[:12].between(0.97, 1.03).all()
    assert by_operator.baseline_total_ns[1:].sum() == pytest.approx(by_operator.baseline_total_ns[0])
