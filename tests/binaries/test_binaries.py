"""Facts from programs that nvcc and hipcc really built. No GPU runs them: they write made-up traces."""

import json
import os
import re
import shutil
import subprocess

import pytest

from roofsweep.analysis.compare.causes import clauses, kernel_figures
from roofsweep.analysis.compare.caveats import KERNEL_HAS_SAME_CODE, SAME_CODE
from roofsweep.analysis.compare.comparing import compare_kernels, compare_pair
from roofsweep.analysis.compare.differences import differences
from roofsweep.analysis.compare.gate import gate
from roofsweep.binaries import amd, nvidia, reading
from roofsweep.binaries.fitting import fitting
from roofsweep.binaries.messagepack import unpack
from roofsweep.binaries.record import FILE_NAME, Contents, Entry
from roofsweep.model import BINARY, Kernel, Launch, Profile
from roofsweep.store.fill.compiled import add_compiled
from roofsweep.store.read import Study
from roofsweep.views.instruction_mix import instruction_mix
from roofsweep.views.sweep import sweep
from roofsweep.views.troubles import warnings
from tests.support import ncu_standin, nsys_standin
from tests.support.commands import imported, roofsweep
from tests.support.needs import cuobjdump, extra

pytestmark = pytest.mark.usefixtures("with_cuobjdump")

BOTH = "-gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90"
LEAN = ("nvcc", f"{BOTH} -Xptxas -v")
SPILLING = ("nvcc", "-arch=sm_90 -lineinfo -Xptxas -v -DLIVE=100")
HIP_LEAN = ("hipcc", "--offload-arch=gfx90a -O3")
HIP_SPILLING = ("hipcc", "--offload-arch=gfx90a -O3 -DLIVE=150 -Rpass-analysis=kernel-resource-usage")
CHANGED = "-DLITERAL=1.2 -DLIVE=16"
HUNGRY, INDEXED, TILED = "_Z6hungryPVf", "_Z7indexedPfi", "_Z5tiledILi512EEvPf"


def contents(path, env=os.environ):
    log = path.with_name("log")
    return reading.read(path, reading.device_code(path), env, log.read_text() if log.exists() else "")


def kernels(path, architecture):
    return {entry.symbol: entry for entry in contents(path).entries if entry.architecture == architecture}


def ptxas(path, symbol, architecture, words):
    """What the compiler itself said."""
    said = path.with_name("log").read_text().partition(f"'{symbol}' for '{architecture}'")[2]
    return int(re.search(rf"(\d+) {words}", said)[1])


def pair(project, old, new, more="", runs=("1000 9", "2000 9"), kernel="hungry(float volatile*)"):
    """Two programs with no build."""
    shutil.copy(old, project.folder / "old")
    shutil.copy(new, project.folder / "new")
    workloads = {name: {"run": f"./{name} '{kernel}' {run}"} for name, run in zip(("old", "new"), runs, strict=True)}
    project.write("sweep.yaml", f"profiler: trace\nrepeats: 3\nworkloads: {json.dumps(workloads)}\n{more}")


def signals(study, variant):
    query = "SELECT signal, value, basis FROM signals WHERE variant = ?"
    return {name: (value, basis) for name, value, basis in study.db.execute(query, (variant,))}


@pytest.mark.parametrize("architecture", ["sm_80", "sm_90"])
def test_nvidias_figures_are_those_that_ptxas_printed(compiled, architecture):
    path = compiled(*LEAN)
    found = kernels(path, architecture)
    assert len(found) == 7
    for symbol, entry in found.items():
        assert entry.signals["registers"] == ptxas(path, symbol, architecture, "registers")
    # On sm_90, cuobjdump counts the system's 1,024 bytes too.
    assert found[TILED].signals["shared_bytes"] == 2048
    assert (found[INDEXED].signals["scratch_bytes"], found[INDEXED].signals["spill_store_bytes"]) == (256, 0)


def test_nvidias_spills_are_known_only_from_the_log(compiled, tmp_path):
    path = compiled(*SPILLING)
    stores = ptxas(path, HUNGRY, "sm_90", "bytes spill stores")
    assert kernels(path, "sm_90")[HUNGRY].signals["spill_store_bytes"] == stores > 0
    shutil.copy(path, tmp_path / "k")
    assert kernels(tmp_path / "k", "sm_90")[HUNGRY].signals.keys() == {"registers", "shared_bytes", "scratch_bytes"}


def test_amds_figures_are_those_that_clang_printed(compiled):
    path = compiled(*HIP_SPILLING)
    found, said = kernels(path, "gfx90a"), path.with_name("log").read_text().partition(f"Name: {HUNGRY}")[2]
    vector, accumulation, scratch, spilled = (
        int(re.search(rf" {name}: (\d+)", said)[1]) for name in ("VGPRs", "AGPRs", r"ScratchSize \S+", "VGPRs Spill")
    )
    assert spilled > 0
    assert found[HUNGRY].signals == {
        "registers": vector + accumulation,
        "shared_bytes": 0,
        "scratch_bytes": scratch,
        "spill_store_bytes": 4 * spilled,
    }
    assert found[TILED].signals["shared_bytes"] == 2048
    assert found[INDEXED].signals["scratch_bytes"] >= 256
    assert found[INDEXED].signals["spill_store_bytes"] == 0


def nvidia_codes(compiled, flags):
    path = compiled("nvcc", f"-fatbin -arch=sm_80 {flags}")
    return {entry.symbol: entry.code for entry in nvidia.read(path, os.environ, "")}


def amd_codes(compiled, flags):
    path = compiled("hipcc", f"--genco --offload-arch=gfx90a -O3 {flags}")
    return {entry.symbol: entry.code for entry in amd.read(path.read_bytes())}


def test_nvidias_hash_ignores_line_information_and_other_kernels(compiled):
    plain = {symbol: entry.code for symbol, entry in kernels(compiled(*LEAN), "sm_80").items()}
    other = nvidia_codes(compiled, f"-lineinfo {CHANGED}")
    # The literal is in a section of its own, and the instructions are the same.
    assert {symbol for symbol in plain if plain[symbol] != other[symbol]} == {"scales", HUNGRY}
    assert nvidia_codes(compiled, "-lineinfo -DTABLE=3")["looks_up"] != plain["looks_up"]


def test_nvidias_hash_sees_a_function_that_is_compiled_apart(compiled):
    old, new = (nvidia_codes(compiled, f"-rdc=true -DCALLED={factor}") for factor in (3, 5))
    assert len(old) == 7
    assert old["calls"] != new["calls"]


def test_cubins_of_one_name_keep_their_figures_and_never_get_each_others_hash(compiled, tmp_path):
    """Two sources of one name, as in two folders."""
    first, second = (compiled("nvcc", f"-fatbin -arch=sm_80 -lineinfo {flags}") for flags in ("-DTABLE=3", CHANGED))
    program = compiled(*SPILLING)
    (tmp_path / "both").write_bytes(first.read_bytes() + second.read_bytes())
    subprocess.run(["objcopy", f"--update-section=.nv_fatbin={tmp_path}/both", program, tmp_path / "k"], check=True)
    old, new = (entry for entry in contents(tmp_path / "k").entries if entry.symbol == HUNGRY)
    assert old.signals["registers"] < new.signals["registers"]
    assert (old.code, new.code) == (None, nvidia_codes(compiled, f"-lineinfo {CHANGED}")[HUNGRY])


def test_amds_hash_ignores_other_kernels_and_sees_constants(compiled):
    lean, spilling = (kernels(compiled(*how), "gfx90a") for how in (HIP_LEAN, HIP_SPILLING))
    assert lean[TILED].code == spilling[TILED].code
    assert lean[HUNGRY].code != spilling[HUNGRY].code
    other = amd_codes(compiled, "-DTABLE=3")
    assert other["looks_up"] != lean["looks_up"].code


def test_each_source_files_bundle_is_read(compiled):
    sections = []
    for path in (compiled(*HIP_LEAN), compiled(*HIP_SPILLING)):
        section = reading.device_code(path)
        sections.append(path.read_bytes()[section.start : section.start + section.size])
    assert amd.read(b"\0\0\0".join(sections)) == [*amd.read(sections[0]), *amd.read(sections[1])]


def test_messagepack_has_long_forms_and_signs():
    data = b"\xde\0\x02\xd9\x01a\xdc\0\x04\xcd\x01\0\xff\xc3\xc0\xa1b\xcb?\xf8\0\0\0\0\0\0"
    assert unpack(data) == {"a": [256, -1, True, None], "b": 1.5}


@pytest.mark.parametrize(
    ("start", "problem"),
    [(b"CCOB", "compressed"), (b"__CLANG_OFFLOAD_BUNDLE__" + b"\xff" * 40, "damaged")],
)
def test_device_code_that_cannot_be_read_says_why(compiled, tmp_path, start, problem):
    data, section = bytearray(compiled(*HIP_LEAN).read_bytes()), reading.device_code(compiled(*HIP_LEAN))
    data[section.start : section.start + len(start)] = start
    (tmp_path / "k").write_bytes(data)
    entries, (said,) = contents(tmp_path / "k")
    assert not entries
    assert re.match(f"k has .*{problem}", said)


@pytest.mark.parametrize("data", [b"", b"#!/bin/sh\n", b"\x7fELF\x02\x01" + b"\xff" * 99])
def test_other_files_have_no_device_code(tmp_path, data):
    (tmp_path / "k").write_bytes(data)
    assert reading.device_code(tmp_path / "k") is None


@pytest.mark.parametrize(
    ("built", "device", "runs"),
    [
        ("sm_75", "sm_90", ""),
        ("sm_80 sm_86 sm_89 sm_90", "sm_86", "sm_86"),
        ("sm_80 sm_90", "sm_89", "sm_80"),
        ("sm_86", "sm_80", ""),
        ("sm_90 sm_90a", "sm_90", "sm_90a"),
        ("sm_100a sm_100f", "sm_103", "sm_100f"),
        ("sm_100", "sm_120", ""),
        ("gfx908 gfx90a", "gfx90a:sramecc+:xnack-", "gfx90a"),
        ("gfx90a sm_90", "gfx942", ""),
    ],
)
def test_only_code_that_the_device_runs_fits(built, device, runs):
    entries = [Entry("k", architecture, {}, None) for architecture in built.split()]
    assert [entry.architecture for entry in fitting(entries, device)] == runs.split()


def given(folder, entries, *names, **device):
    Contents(entries, []).write(folder / FILE_NAME)
    profile = Profile("trace", [Kernel(name, [Launch(1)]) for name in names], **device)
    add_compiled([profile], folder)
    return profile


def test_symbols_pair_with_each_timers_spelling(compiled, tmp_path):
    entries = contents(compiled(*LEAN)).entries
    spellings = {
        "void tiled<(int)512>(float *)": 2048,
        "void tiled<64>(float*) [grid 4x1x1, block 32x1x1]": 256,
        f"{TILED}.kd": 2048,
        "tiled<64>": 256,
        "scales": 0,
        "tiled": None,
        "void tiled<128>(float*)": None,
    }
    for name, shared in spellings.items():
        (kernel,) = given(tmp_path, entries, name, architecture="sm_90").kernels
        assert kernel.signals.get("shared_bytes") == shared, name


@pytest.mark.parametrize(
    ("symbol", "names"),
    [
        ("_Z1kIfEvPT_", ["void k<double>(double*)"]),
        ("_ZN4mine4gemmEPf", ["library::gemm(float*)"]),
        ("_Z1fPf", ["f(double*)"]),
        ("_Z13matmul_kernelPf", ["matmul_kernel", "void at::native::fill<float>(float*)"]),
    ],
)
def test_a_namesake_that_did_not_run_lends_no_figures(tmp_path, symbol, names):
    profile = given(tmp_path, [Entry(symbol, "sm_90", {"registers": 8}, "a")], *names, architecture="sm_90")
    assert profile.kernels[0].compiled is None


@pytest.mark.parametrize(
    ("built", "device", "why"),
    [
        ([("sm_75", 8)], {"architecture": "sm_90"}, "sm_75, which the device (sm_90) does not run"),
        ([("sm_90", 8)], {"vendor": "AMD", "device": "MI300X"}, "sm_90, which the device (MI300X) does not run"),
        ([("sm_80", 8), ("sm_90", 8)], {}, "the timer does not say which"),
        ([("sm_90", 8), ("sm_90", 9)], {"architecture": "sm_90"}, "several kernels with the same name"),
    ],
)
def test_code_that_may_not_have_run_gives_nothing(tmp_path, built, device, why):
    entries = [Entry("k", architecture, {"registers": registers}, "a") for architecture, registers in built]
    profile = given(tmp_path, entries, "k", **device)
    assert (profile.kernels[0].signals, profile.kernels[0].compiled) == ({}, None)
    assert why in profile.hints[BINARY]


def test_a_damaged_record_costs_only_its_facts(tmp_path):
    (tmp_path / FILE_NAME).write_bytes(b"\x1f\x8b")
    profile = Profile("trace", [Kernel("k", [Launch(1)])])
    add_compiled([profile], tmp_path)
    assert "damaged" in profile.hints[BINARY]


def test_timing_runs_alone_gate_registers_and_name_spills(project, compiled, tmp_path, monkeypatch):
    calls = tmp_path / "calls"
    project.write("bin/cuobjdump", f'#!/bin/sh\necho "$1" >>"{calls}"\nexec "{cuobjdump()}" "$@"\n')
    (project.folder / "bin/cuobjdump").chmod(0o755)
    monkeypatch.setenv("PATH", f"{project.folder}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("A_TOKEN", "planted-value")
    for live, how in ((4, LEAN), (100, SPILLING)):
        shutil.copytree(compiled(*how).parent, project.folder / str(live))
    project.write(
        "sweep.yaml",
        """
        profiler: trace
        sources: [program.sh]
        build: cat {live}/log; cp {live}/k {build_dir}
        run: "{build_dir}/k 'hungry(float volatile*)' {live}00 9"
        matrix: {live: [4, 100]}
        repeats: 3
        compare: {limits: {registers: {max: 60}}}
        plots: {metric: registers}
        """,
    )
    stores = ptxas(compiled(*SPILLING), HUNGRY, "sm_90", "bytes spill stores")
    lean = ptxas(compiled(*LEAN), HUNGRY, "sm_90", "registers")
    with project.measure() as study:
        assert "live=100: hungry registers is 64 (sm_90 binary), above the limit of 60." in map(
            str, gate(study).regressions
        )
        whole = compare_pair(study, "live=4", "live=100").total
        assert (whole.cause, whole.warnings) == (f"spill stores per thread 0 B to {stores} B (sm_90 binary)", ())
        assert sweep(study).label == "registers per thread, from the binary"
        assert [point.value for point in sweep(study).points] == [lean, 64]
        expected = signals(study, "live=100")
        (figures,) = kernel_figures(study, "live=100").values()
        assert (figures["binary_registers"], "registers" in figures) == (64, False)
    assert (expected["registers"], expected["spill_store_bytes"]) == ((64, "binary"), (stores, "binary"))
    assert calls.read_text().split() == ["-res-usage", "-xelf"] * 2
    shown = roofsweep("show", project.results, "live=100", "--kernel", "hungry")
    assert "registers per thread 64 (sm_90 binary)" in shown
    assert "shared memory per block 0 B (static, sm_90 binary)" in shown
    assert "64 sm_90 binary" in roofsweep("show", project.results, "live=100", "-c", "registers")
    with Study(project.results) as study:
        table = instruction_mix(study, "live=100").table.set_index("name")
    assert table.loc["registers per thread", "basis"] == "sm_90 binary"
    assert b"planted-value" not in (project.results / "study.db").read_bytes()

    for folder in ("builds", ".work"):
        shutil.rmtree(project.results / folder)
    for source in ("runs", "study.db"):
        with Study(imported(tmp_path / f"of {source}", project.results / source)) as study:
            assert signals(study, "live=100") == expected


def test_the_same_code_is_a_note_beside_the_verdict(project, compiled):
    pair(project, compiled(*LEAN), compiled(*SPILLING), kernel="void tiled<64>(float*)")
    with project.measure() as study:
        whole = compare_pair(study, "old", "new").total
        assert (whole.verdict, whole.warnings) == ("slower", (SAME_CODE,))
        assert f"new: {SAME_CODE}" in warnings(study)
        assert gate(study).exit_status == 3
        assert compare_kernels(study, "old", "new", "tiled", "tiled").total.warnings == (KERNEL_HAS_SAME_CODE,)


def test_timing_runs_alone_name_a_debug_build_and_do_not_blame_its_stack(project, compiled):
    debug = compiled("nvcc", "-arch=sm_90 -G")
    assert {entry.is_debug for entry in contents(debug).entries} == {True}
    assert {entry.is_debug for entry in contents(compiled(*SPILLING)).entries} == {False}
    pair(project, compiled(*LEAN), debug)
    with project.measure() as study:
        whole = compare_pair(study, "old", "new").total
        assert whole.cause == "optimised build to debug build (-G)"
        assert whole.warnings[0].startswith("The target is a debug build (-G) and the baseline is not")
        assert study.db.execute("SELECT variant, rule FROM advice").fetchall() == [("new", "debug_build")]


def test_one_program_run_in_two_ways_is_no_warning_of_the_study(project, compiled):
    shutil.copy(compiled(*HIP_LEAN), project.folder)
    project.write("sweep.yaml", "profiler: trace\nrun: ./k calls {us} 0\nmatrix: {us: [1000, 2000]}\nrepeats: 2")
    with project.measure() as study:
        assert compare_pair(study, "us=1000", "us=2000").total.warnings == (SAME_CODE,)
        assert warnings(study) == []


def test_an_architecture_that_is_assumed_is_named(project, compiled):
    limits = "compare: {limits: {registers: {max: 500}}}"
    pair(project, compiled(*HIP_LEAN), compiled(*HIP_SPILLING), limits, runs=("1000 0", "2000 0"))
    with project.measure() as study:
        assert signals(study, "new")["registers"] == (128, "binary, architecture assumed")
        assert compare_pair(study, "old", "new").total.cause.endswith("(binary, assuming gfx90a)")
        said = "new: The limit on 'registers' assumes that the device ran the binary's gfx90a code."
        assert said in map(str, gate(study).warnings)


def test_a_timers_figure_stays_and_is_never_set_against_the_binarys(project, compiled):
    limits = "compare: {limits: {registers: {growth: 0%}, shared_bytes: {growth: 0%}}}"
    pair(project, compiled(*LEAN), compiled(*SPILLING), limits, ("1000 9", "1000 9"), "void tiled<64>(float*)")
    more = ', \\"registers per thread\\": 100, \\"shared memory\\": 9000'
    project.edit('"new": {', f'"new": {{"env": {{"MORE": "{more}"}}, ')
    with project.measure() as study:
        assert (signals(study, "new")["shared_bytes"], signals(study, "old")["shared_bytes"]) == (
            (9000, "profiler"),
            (256, "binary"),
        )
        assert gate(study).regressions == []
        rows = differences(study, compare_pair(study, "old", "new").kernels).rows
        assert [(row.section, row.difference) for row in rows if row.metric == "shared_bytes"] == [("Binary", 0)]


def test_registers_are_a_cause_where_occupancy_is_unknown(project, compiled):
    pair(project, compiled(*SPILLING), compiled(*SPILLING))
    project.measure().close()
    for record in project.results.glob(f"runs/*/{FILE_NAME}"):
        registers = 40 if record.parent.name.startswith("old") else 96
        Contents([Entry(HUNGRY, "sm_90", {"registers": registers}, None)], []).write(record)
    with Study(imported(project.folder / "again", project.results / "runs")) as study:
        whole = compare_pair(study, "old", "new").total
        assert (whole.cause, whole.warnings) == ("registers per thread 40 to 96 (sm_90 binary)", ())


def test_a_binarys_figure_is_a_cause_only_against_another_binarys_and_without_counted_spills():
    old, new = {"binary_scratch_bytes": 0}, {"binary_scratch_bytes": 64}
    assert clauses(old, new, faster=False) == ["scratch per thread 0 B to 64 B (binary)"]
    assert clauses(old, {"scratch_bytes": 64}, faster=False) == []
    assert clauses(old | {"spill_bytes": 0}, new | {"spill_bytes": 0}, faster=False) == []


def test_a_counter_run_and_its_timer_each_pair_their_own_names(project, compiled, tmp_path_factory):
    extra("nvidia")
    tools = tmp_path_factory.mktemp("tools")
    ncu = ncu_standin.install(tools)
    nsys_standin.install(tools)
    shutil.copy(compiled(*LEAN), project.folder)
    project.write("gpu.sh", ': ./k "$1"; echo "launch ${1}000 void tiled<(int)64>(float *)"')
    sweep_file = "run: sh gpu.sh {us}\nmatrix: {us: [3, 9]}\nrepeats: 2\ncounters: {best: 0}"
    project.write("sweep.yaml", f"profiler: {{name: ncu, path: '{ncu}'}}\n{sweep_file}")
    with project.measure() as study:
        assert [bool(study.counted_kernels(name)) for name in study.variants] == [True, False]
        for name in study.variants:
            assert signals(study, name)["scratch_bytes"] == (0, "binary")
        assert signals(study, "us=9")["registers"][1] == "profiler"
        assert SAME_CODE in compare_pair(study, "us=3", "us=9").total.warnings


def test_a_library_in_the_builds_folder_counts(project, compiled):
    library = compiled("hipcc", "--offload-arch=gfx90a -O3 -shared -fPIC")
    project.write("a.do", "")
    project.edit('\\"work\\"', '\\"void tiled<64>(float*)\\"', "program.sh")
    project.write(
        "sweep.yaml",
        f"profiler: trace\nsources: [a.do]\nbuild: cp '{library}' {{build_dir}}/libk.so.1\nrun: ./program.sh a 1000\n"
        "repeats: 1",
    )
    with project.measure() as study:
        (name,) = study.variants
        assert signals(study, name)["shared_bytes"] == (256, "binary, architecture assumed")


def test_a_failing_cuobjdump_costs_no_run_and_the_gate_says_why(project, compiled, monkeypatch):
    project.write("bin/cuobjdump", "#!/bin/sh\nexit 9\n")
    (project.folder / "bin/cuobjdump").chmod(0o755)
    monkeypatch.setenv("PATH", f"{project.folder}/bin:{os.environ['PATH']}")
    pair(project, compiled(*LEAN), compiled(*SPILLING), "compare: {limits: {registers: {max: 60}}}")
    with project.measure() as study:
        assert [variant.failure for variant in study.variants.values()] == [None, None]
        assert "new was not read, as cuobjdump failed with exit status 9." in str(gate(study).broken[0])
    assert "cuobjdump failed" in roofsweep("show", project.results, "new", "--kernel", "hungry")


def test_cuobjdump_is_found_beside_nvcc_and_in_cuda_home(tmp_path):
    for name in ("nvcc", "cuobjdump"):
        (tmp_path / "bin").mkdir(exist_ok=True)
        (tmp_path / "bin" / name).touch(0o755)
    (tmp_path / "nvcc").symlink_to(tmp_path / "bin" / "nvcc")
    for env in ({"PATH": str(tmp_path)}, {"PATH": "/nowhere", "CUDA_HOME": str(tmp_path)}):
        assert nvidia.find_cuobjdump(env) == str(tmp_path / "bin" / "cuobjdump")
