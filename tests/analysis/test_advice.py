import pytest

from roofsweep.analysis.kernel.advice import advise
from roofsweep.analysis.kernel.bound import find_bound
from roofsweep.analysis.kernel.findings import further_findings
from roofsweep.analysis.kernel.remedies import REMEDIES
from roofsweep.model import Finding
from tests.support.counted import counted, kernel
from tests.support.needs import ROOT

DEBUG = {"move_pct": 50, "generic_access_pct": 100}
STREAMING = {"load_bytes": 1, "coalescing_pct": 100, "load_spread_pct": 100}
WAITING = {"memory_stall_pct": 80, "waves": 9}
ONE_UNIT = {"l1_pct": 80, "load_store_pct": 80}
TAIL = {"tail_pct": 40, "waves": 1.2, "theoretical_occupancy_pct": 100}
IDLE = {"inst": 10, "dram": 10}
# The rule, the kernel's rates and signals, the gain worked out by hand, and the change that cures it.
CASES = [
    ("uncoalesced", {"fp32": 5, "dram": 80}, {"coalescing_pct": 25}, 60, {"coalescing_pct": 95}),
    ("bank_conflicts", {"dram": 30, "shared": 50}, {"bank_conflict_pct": 80}, 40, {"bank_conflict_pct": 2}),
    ("spills", {"fp32": 5, "l1": 50}, {"spill_bytes": 2e9}, 20, {"spill_bytes": 1e6}),
    ("spills", {"fp32": 5, "l1": 50}, {"scratch_bytes": 64}, None, {"scratch_bytes": 0}),
    ("divergence", {"fp32": 40, "dram": 5}, {"active_lanes_pct": 50}, 20, {"active_lanes_pct": 98}),
    ("slow_fp64", {"fp64": 10, "dram": 10}, {"fp64_pct": 80}, 78, {"fp64_pct": 10}),
    ("poor_locality", {"fp32": 5, "dram": 30, "l1": 12}, {"l1_pct": 80}, 60, {"l1_pct": 30}),
    ("little_work", {"fp32": 5, "dram": 5}, {"blocks": 20, "compute_units": 80}, 75, {"blocks": 800}),
    ("little_work", {"inst": 5, "dram": 5}, {"waves": 0.25}, 75, {"waves": 4}),
    ("low_occupancy", {"inst": 20, "dram": 5}, {"theoretical_occupancy_pct": 25, "waves": 9}, 60, {"compute_pct": 70}),
    ("memory_latency", {"inst": 5, "dram": 20}, {"memory_stall_pct": 80, "waves": 9}, 32, {"memory_stall_pct": 10}),
    ("matrix_unused", {"fp32": 40, "dram": 5, "shared": 30}, {"matrix_pct": 0}, 35, {"matrix_pct": 40}),
    ("at_memory_roof", {"fp32": 5, "dram": 90}, {}, 10, {"coalescing_pct": 25}),
    ("at_compute_roof", {"fp32": 85, "dram": 5}, {}, 15, {"active_lanes_pct": 40}),
    ("debug_build", IDLE, DEBUG, None, {"move_pct": 19}),
    ("debug_build", IDLE, DEBUG, None, {"generic_access_pct": 0}),
    ("uncoalesced", IDLE, {"l1_pct": 80, "l1_data_pct": 80, "load_store_pct": 10, "shared_bytes": 0}, 70, ONE_UNIT),
    ("shared_traffic", {"fp32": 30, "dram": 5, "shared": 70}, {}, 35, {"bank_conflict_pct": 80}),
    ("shared_traffic", IDLE | {"l1": 2}, ONE_UNIT | {"shared_bytes": 4096}, 40, {"shared_bytes": 0}),
    ("busy_l1", IDLE, ONE_UNIT | {"shared_bytes": 4096}, 40, {"shared_pct": 5}),
    ("narrow_loads", IDLE, STREAMING | WAITING, 36, {"load_bytes": 16}),
    ("narrow_loads", IDLE, STREAMING | WAITING, 36, {"load_spread_pct": 12}),
    ("narrow_loads", IDLE, STREAMING | {"load_store_pct": 80, "shared_pct": 0}, 75, {"shared_pct": 60}),
    ("costly_division", {"inst": 80, "dram": 10}, {"division_pct": 50}, 40, {"division_pct": 5}),
    ("costly_division", {"inst": 80, "dram": 10}, {"division_pct": 50}, 40, {"dram_pct": 99}),
    ("special_functions", {"inst": 30, "dram": 10}, {"special_pct": 90}, 70, {"issue_pct": 95}),
    ("contended_atomics", IDLE, {"atomic_pct": 75}, 75, {"atomic_pct": 5}),
    ("contended_atomics", IDLE, WAITING | {"atomic_access_pct": 50, "occupancy_pct": 90}, 72, {"dram_pct": 50}),
    ("tail_wave", IDLE, TAIL | {"occupancy_pct": 70}, 30, {"occupancy_pct": 95}),
    ("tail_wave", {"fp32": 65, "dram": 5}, TAIL | {"blocks": 256, "compute_units": 80}, 20, {"blocks": 1210}),
    ("barrier_stalls", IDLE, {"barrier_stall_pct": 40}, 18, {"memory_stall_pct": 45}),
    ("barrier_stalls", IDLE, {"barrier_stall_pct": 40}, 18, {"dram_pct": 85}),
]


def advice_for(pcts, signals, name="step"):
    one = kernel(name, signals=signals, **pcts)
    return {advice.rule: advice for advice in advise(one, find_bound(one.rates, signals), counted().roofs)}


@pytest.mark.parametrize(("rule", "pcts", "signals", "gain", "cure"), CASES)
def test_a_rule_speaks_with_evidence_and_not_once_it_is_cured(rule, pcts, signals, gain, cure):
    advice = advice_for(pcts, signals)[rule]
    assert advice.gain_pct == pytest.approx(gain)
    assert advice.evidence
    assert rule not in advice_for(pcts, signals | cure)


def test_every_rule_has_a_case_and_is_in_the_manual():
    assert {case[0] for case in CASES} | {"communication"} == set(REMEDIES)
    manual = (ROOT / "docs" / "analysis.md").read_text()
    assert [rule for rule in REMEDIES if f"`{rule}`" not in manual] == []


@pytest.mark.parametrize("pcts", [{}, {"fp32": 20, "dram": 20}, {"fp32": 5, "dram": 300}])
def test_there_is_no_advice_without_evidence(pcts):
    assert advice_for(pcts, {}) == {}


def test_the_largest_gain_comes_first_with_its_metric_value_and_threshold():
    found = advice_for({"fp32": 20, "dram": 10, "shared": 70}, {"active_lanes_pct": 50, "bank_conflict_pct": 90})
    assert list(found) == ["bank_conflicts", "divergence"]
    assert found["bank_conflicts"].evidence[0].sentence == "bank-conflict share 90% (>= 10%)"


def test_fp64_is_no_fault_on_a_device_that_is_good_at_it():
    one = kernel(fp64=90, dram=5)
    roofs = [roof._replace(per_s=0.5e12) if roof.quantity == "fp32" else roof for roof in counted().roofs]
    assert [advice.rule for advice in advise(one, find_bound(one.rates, {}), roofs)] == ["at_compute_roof"]


def test_a_debug_build_gets_no_other_advice_and_its_bound_says_so():
    signals = {"blocks": 4, "compute_units": 80, "coalescing_pct": 10, "memory_stall_pct": 60}
    assert list(advice_for(IDLE, signals)) == ["little_work", "uncoalesced"]
    found = advice_for(IDLE, signals | DEBUG)
    assert list(found) == ["debug_build"]
    assert further_findings([Finding("Latency Issue", "...")], list(found.values())) == []
    assert "debug build" in find_bound(kernel(**IDLE).rates, signals | DEBUG).sentence


@pytest.mark.parametrize("l1_of_roof", [7, 85])
def test_a_register_tile_that_fills_shared_memory_is_not_told_of_locality(l1_of_roof):
    """From Hopper on, L1's traffic includes shared memory's."""
    pcts = {"fp32": 40, "dram": 2, "l1": l1_of_roof, "shared": 71}
    signals = {"l1_pct": 88, "load_store_pct": 60, "shared_load_bytes": 4}
    assert list(advice_for(pcts, signals)) == ["shared_traffic"]
    assert find_bound(kernel(**pcts).rates, signals).label == "shared-memory-bound"


def test_a_cause_silences_its_symptom():
    assert list(advice_for(IDLE, WAITING)) == ["memory_latency"]
    assert list(advice_for(IDLE, WAITING | STREAMING)) == ["narrow_loads"]


@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevKernelArgsStorage<4096>)", "communication"),
        ("rcclGenericKernel<2, false>(int)", "communication"),
        ("void deep_ep::intranode::dispatch<8, 768>(int4*)", "communication"),
        ("internode_ll::combine<3, 10>(void*)", "communication"),
        ("mori::moe::EpDispatchIntraNodeKernel<float>(Args)", "communication"),
        ("ep_combine_intranode_0", "communication"),
        ("void vllm::cross_device_reduce_1stage<half, 8>(RankData*)", "communication"),
        ("(anonymous namespace)::all_to_all_kernel(int)", "communication"),
        ("block_all_reduce_sum(float*)", "little_work"),
        ("small_reduce(float*)", "little_work"),
        ("flash_fwd_splitkv_combine_kernel<Traits>(Params)", "little_work"),
        ("step_dispatch(int)", "little_work"),
        ("pack<ncclFloat>(ncclComm*)", "little_work"),
    ],
)
def test_a_communication_kernel_is_not_told_to_fill_the_device(name, rule):
    found = advice_for(IDLE, {"blocks": 4, "compute_units": 80}, name)
    assert list(found) == [rule]
    findings = [Finding("Small Grid", "..."), Finding("Shared Load Bank Conflicts", "...")]
    assert further_findings(findings, list(found.values())) == findings[1:]
