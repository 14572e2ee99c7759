import csv
import json

import pytest
from click.testing import CliRunner

from roofsweep.cli import main
from roofsweep.model import Finding
from roofsweep.store.variants import Failure
from tests.support.counted import counted, detailed, kernel
from tests.support.studies import make_study, timed, variant


@pytest.fixture(scope="module")
def show(tmp_path_factory):
    step = detailed("step", 2e6)
    step.findings = [Finding("Their rule", "Their [bold]words\x1b[2J.", 12.0)]
    small = [kernel(f"=small{n}", 1e3 * n, fp32=1, dram=90) for n in range(1, 13)]
    folder = tmp_path_factory.mktemp("show")
    make_study(
        folder,
        [
            (variant("slow"), [counted(detailed("step", 8e6), *small)]),
            (variant("fast"), [counted(step, *small)]),
            (variant("trace"), [timed({"step": 9e9}, hints={"roofline": "Declare the work."})]),
            (variant("broken", failure=Failure("check", "Wrong answer.")), []),
        ],
    )

    def run(*arguments, status=0):
        result = CliRunner().invoke(main, ["show", str(folder), *arguments], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run


def in_order(text, *parts):
    places = [text.index(part) for part in parts]
    return places == sorted(places)


def test_it_opens_with_the_ranking_and_goes_on_to_the_best(show):
    parts = "slow", "Kernels of fast on Test GPU", "others (3 kernels)", "Speed of light", "shared-memory-bound"
    assert in_order(show(), *parts, "Shared-memory bank conflicts (up to 56% of its time)")


def test_a_variant_with_nothing_to_show_says_why(show):
    assert "Declare the work." in show("trace")
    assert "It failed at check: Wrong answer." in show("broken")
    assert json.loads(show("broken", "--format", "json")) == []


def test_one_kernel_is_shown_in_full_with_the_vendors_findings_credited(show):
    text = show("fast", "--kernel", "step")
    lead = "70% of the shared-memory roof", "Evidence: bank-conflict share 80%", "tile[32][32 + 1]"
    parts = "FP32 (dominant)", "Kernel - Scratchpad", "JUMP", "occupancy", "barrier"
    assert in_order(text, *lead, *parts, "Findings of test")
    assert "Their [bold]words" in text
    assert "\x1b" not in text


def test_the_kernel_table_is_filtered_sorted_and_cut(show):
    text = show("fast", "-c", "registers", "-w", "name LIKE %small1%", "--ascending", "--top", "3")
    assert in_order(text, "3 of 13 kernels", "registers", "=small1 ", "=small10", "=small11")


def test_csv_and_json_hold_every_kernel_with_whole_numbers(show):
    rows = json.loads(show("--format", "json", "-c", "registers"))
    assert [(row["total_ns"], row["registers"], row["roof"]) for row in rows[:2]] == [
        (2e6, 64, "shared"),
        (12e3, None, "dram"),
    ]
    lines = list(csv.DictReader(show("--format", "csv").splitlines()))
    assert (len(lines), lines[1]["variant"], lines[1]["kernel"]) == (13, "fast", "'=small12")


@pytest.mark.parametrize(
    ("arguments", "meant"), [(["fsat"], "fast"), (["-k", "stpe"], "step"), (["-c", "ocupancy_pct"], "occupancy_pct")]
)
def test_a_misspelling_gets_a_suggestion(show, arguments, meant):
    assert f"Did you mean '{meant}'?" in show(*arguments, status=2)
