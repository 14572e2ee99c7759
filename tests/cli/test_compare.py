import csv
import json

import pytest
from click.testing import CliRunner

from roofsweep.cli import main
from roofsweep.model import Kernel, Launch, Metric, MetricDefinition, Profile
from tests.support.comparisons import WRONG_ANSWER, before_after, counter_run, repeats
from tests.support.studies import make_study, variant


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    def side(name, kernel, ns, registers):
        counters = counter_run(ns, kernel, signals={"registers": registers, "blocks": 64})
        return variant(name), [counters, *repeats({kernel: ns, "=copy": 1e5})]

    folder = tmp_path_factory.mktemp("study")
    failed = variant("broken", failure=WRONG_ANSWER), []
    make_study(folder, [side("before", "gemm<16>", 1e6, 32), side("after", "gemm<32>", 1.1e6, 48), failed])
    return folder


def run(folder, *arguments):
    return CliRunner().invoke(main, ["compare", str(folder), *arguments], catch_exceptions=False)


def test_the_table_gives_verdicts_and_shows_the_matches(folder):
    result = run(folder, "before", "after")
    assert result.exit_code == 0
    assert result.stdout.startswith("after against before: 1.09x slower")
    assert "gemm<32> is matched with gemm<16>: same function name" in result.stdout


def test_csv_has_the_public_columns_and_keeps_the_gate_off_standard_output(folder):
    result = run(folder / "study.db", "before", "after", "--format", "csv", "--gate")
    header, *rows = csv.reader(result.stdout.splitlines())
    assert header[:7] == ["baseline", "target", "kernel", "speedup", "low", "high", "verdict"]
    assert [(row[2], row[6]) for row in rows] == [("(total)", "slower"), ("gemm<32>", "slower"), ("'=copy", "same")]
    assert (result.exit_code, "Gate: failed" in result.stderr) == (3, True)


def test_json_has_null_for_what_is_missing(folder):
    (row,) = json.loads(run(folder, "before", "broken", "--format", "json").stdout)
    assert (row["kernel"], row["speedup"], row["verdict"]) == ("(total)", None, "inconclusive")


@pytest.mark.parametrize(
    ("arguments", "status", "text"),
    [
        ("after before --gate", 0, "Gate: passed"),
        ("before after --gate --format md", 3, "## Gate: failed"),
        ("before after --gate --threshold 15%", 0, "0.92x, same"),
        ("before after --gate --kernel copy", 3, "Gate: failed"),
        ("before broken", 1, "failed at check"),
        ("before broken --gate --metrics all --kernel gemm", 1, "broken or missing"),
        ("before before --kernels gemm copy", 0, "=copy of before against gemm<16> of before: 10.0x faster"),
        ("before aftre", 2, "Did you mean 'after'?"),
        ("before after --kernel zzz", 2, "has no kernel like 'zzz'"),
        ("before after --kernel (", 2, "has no kernel like '('"),
        ("before after --threshold nan", 2, "not a percentage"),
        ("before after --kernels gemm gemm --gate", 2, "neither --gate"),
    ],
)
def test_exit_status_and_message(folder, arguments, status, text):
    result = run(folder, *arguments.split())
    assert (result.exit_code, text in result.output) == (status, True), result.output


def test_metric_options_give_the_metrics(folder):
    arguments = ("before", "after", "--kernel", "gemm", "--metric-threshold", "20", "--pin", "blocks")
    rows = json.loads(run(folder, *arguments, "--format", "json").stdout)
    assert [(row["metric"], row["percent"], row["change"]) for row in rows] == [
        ("blocks", 0, None),
        ("registers", 50, "worse"),
    ]
    assert "registers 32 48 +16 +50.0% worse" in " ".join(run(folder, *arguments).stdout.split())


def test_markdown_fits_a_pull_request_comment(tmp_path):
    def side(factor):
        metrics = [Metric(MetricDefinition(f"section {n}", f"a__{n}" * 18), factor * n, 1, 1e9) for n in range(60)]
        kernels = [
            Kernel(f"{'very_long_' * 200}{n}", [Launch(factor * 1e6)] * factor, metrics=metrics) for n in range(80)
        ]
        return [Profile("ncu", kernels)]

    before_after(tmp_path, side(1), side(2))
    text = run(tmp_path, "before", "after", "--format", "md", "--metrics", "all", "--gate").stdout
    assert len(text) < 65_536
    assert "55 more kernels together" in text
