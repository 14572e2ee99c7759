"""NVIDIA's samples, read where they are installed, and the corpus. The right values are those of ncu's source page."""

import pytest

import roofsweep as api
from roofsweep.profilers.ncu import read
from roofsweep.profilers.ncu.formats import package as through_package
from roofsweep.selection import Selection
from tests.support.commands import imported, roofsweep
from tests.support.needs import ncu_samples, real_ncu


@pytest.fixture(scope="module")
def study(package, tmp_path_factory):
    reports = sorted(ncu_samples().glob("*/*.ncu-rep"))
    with api.import_profiles(reports, tmp_path_factory.mktemp("samples"), db_only=True) as opened:
        yield opened


@pytest.mark.parametrize(
    ("variant", "place", "samples", "of", "pct", "address", "opcode", "its_samples"),
    [
        ("addConstDouble", ("uncoalescedGlobalAccesses.cu", 68), 4644, 4947, 93.9, 0xB0, "DADD", 4344),
        ("transposeCoalesced", ("sharedBankConflicts.cu", 88), 27795, 81376, 34.2, 0x70, "S2R", 16005),
        ("sobelDouble", ("instructionMix.cu", 78), 23375, 35548, 65.8, 0x2E0, "I2F.F64.U16", 14515),
    ],
)
def test_the_hottest_line_and_instruction(study, variant, place, samples, of, pct, address, opcode, its_samples):
    line = study.hotspots(variant).iloc[0]
    assert (line.file, line.line, line.samples, line.kernel_samples, round(line.pct, 1)) == (*place, samples, of, pct)
    one = study.query("SELECT * FROM hot_instructions WHERE variant = ? ORDER BY samples DESC", [variant]).iloc[0]
    assert (one.address, opcode in one.instruction.split(), one.samples) == (address, True, its_samples)


def test_conflicts_are_on_a_line_that_is_not_the_hottest(study):
    lines = study.hotspots("transposeCoalesced", "transpose")
    wasteful = lines[lines.excess_passes > 0]
    assert wasteful[["position", "line", "samples", "excess_passes"]].to_numpy().tolist() == [[2, 95, 27125, 65011712]]
    assert lines.samples.sum() == 81376
    assert lines.instruction[lines.line == 97].item() == "BRA +0x2d0"


@pytest.mark.parametrize(
    ("variant", "rule", "place"),
    [
        ("transposeCoalesced", "bank_conflicts", " at sharedBankConflicts.cu:95"),
        ("addConstDouble3", "uncoalesced", " at uncoalescedGlobalAccesses.cu:55 and 59"),
        ("sobelDouble", "slow_fp64", " at instructionMix.cu:78"),
    ],
)
def test_advice_names_the_place_everywhere(study, variant, rule, place):
    title = study.query("SELECT title FROM advice WHERE variant = ? AND rule = ?", [variant, rule]).title.item()
    assert title.endswith(place)
    assert study.kernels(variant).advice.item() == title


def test_a_division_is_placed_where_it_is_written_and_not_on_the_closing_brace(study):
    """Its slow path is a routine of the compiler's, to which the report gives the kernel's last line."""
    query = "SELECT title FROM advice WHERE variant = 'sobelDouble' AND rule = 'costly_division'"
    assert study.query(query).title.item() == "Costly division at instructionMix.cu:115"
    assert study.hotspots("sobelDouble").set_index("line").samples[[115, 123]].tolist() == [2977, 2161]


@pytest.mark.parametrize(
    ("before", "after", "said"),
    [
        (
            "transposeCoalesced",
            "transposeNoBankConflicts",
            [
                "bank conflicts 65M to 0 at sharedBankConflicts.cu:95",
                "sharedBankConflicts.cu:95, now line 121: excess shared-memory passes 65M to 0",
            ],
        ),
        (
            "addConstDouble3",
            "addConstDouble",
            [
                "uncoalescedGlobalAccesses.cu:55, now line 68: excess global sectors 1.57M to 0",
                "uncoalescedGlobalAccesses.cu:59: excess global sectors 1.57M to 0",
            ],
        ),
        (
            "sobelDouble",
            "sobelFloat",
            [
                "FP64 pipe 85% to 0% of peak at instructionMix.cu:78",
                "instructionMix.cu:78: about 413 µs (66% of samples) to 12 µs (38% of samples)",
            ],
        ),
        ("transposeNoBankConflicts", "transposeCoalesced", ["conflicts 0 to 65M at sharedBankConflicts.cu:95"]),
    ],
)
def test_each_fixed_twin_shows_its_cost_gone(study, before, after, said):
    text = roofsweep("compare", study.path, before, after)
    assert [words for words in said if words not in text] == []


def test_the_api_gives_the_changed_lines(study):
    first = study.compare_lines("transposeCoalesced", "transposeNoBankConflicts").iloc[0]
    places = ["sharedBankConflicts.cu:95", "sharedBankConflicts.cu:121"]
    assert first.tolist()[1:7] == [*places, "same text", "excess_passes", 65011712, 0]
    assert study.compare_lines("sobelFloat", "sobelFloat").empty


def test_show_finds_the_source_under_the_working_folder_whatever_its_line_ends(study, monkeypatch):
    monkeypatch.chdir(ncu_samples())
    line = (ncu_samples() / "sharedBankConflicts/sharedBankConflicts.cu").read_text().splitlines()[87].strip()
    assert f"sharedBankConflicts.cu:88 34% mio_throttle {line}" in roofsweep("show", study.path, "transposeCoalesced")
    assert line.encode() not in study.path.read_bytes()


@pytest.mark.parametrize(
    ("name", "samples", "hottest"),
    [
        ("a100_2022.4_full_fp64-4launches", 3_669_964, (0x5B0, 1_909_450)),
        ("rtx3070_2020.3_full_integer-scan", 22_505, None),
    ],
)
def test_a_report_without_its_code_gives_addresses(package, corpus, name, samples, hottest):
    """2020.3 has no count of samples: its reasons add up to it."""
    (profile,) = read.read(corpus / "ncu" / f"{name}.ncu-rep", Selection(count=1))
    found = profile.kernels[0].hotspots
    assert (found.samples, found.has_lines) == (samples, False)
    first = found.spots[0].instructions[0]
    assert first.text is None
    assert (first.offset, first.samples) == hottest if hottest else found.costs["excess_sectors"] == 17_770


def test_without_the_package_the_totals_stay_and_the_cure_is_named(monkeypatch, tmp_path):
    def missing(*_):
        raise ImportError

    monkeypatch.setattr(through_package, "load", missing)
    monkeypatch.setenv("PATH", str(real_ncu().parent), prepend=":")
    imported(tmp_path, ncu_samples() / "sharedBankConflicts/transposeCoalesced.ncu-rep")
    text = roofsweep("show", tmp_path, "--kernel", "transpose")
    assert "Hot spots N/A. Lines and instructions are read only from an .ncu-rep, with NVIDIA's package" in text
    assert "Shared-memory bank conflicts: could save" in text
