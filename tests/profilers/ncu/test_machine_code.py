import re
import subprocess
from collections import Counter

import pytest

from roofsweep.analysis.kernel.kinds import is_debug_build
from roofsweep.profilers.ncu.formulas.machine_code import signals
from roofsweep.profilers.ncu.recording import WARP_OPCODES, WARP_OPCODES_IN_FULL, Readings
from tests.support.needs import nvdisasm, program

KERNELS = """
#define KERNEL extern "C" __global__ void
KERNEL fill(float* a) { a[threadIdx.x] = 1; }
KERNEL saxpy(float* a, float* b, float s) { b[threadIdx.x] += s * a[threadIdx.x]; }
KERNEL fp32(float* a, float d) { a[threadIdx.x] /= d; }
KERNEL fp64(double* a, double d) { a[threadIdx.x] /= d; }
KERNEL integer(int* a, int d) { a[threadIdx.x] /= d; }
KERNEL histogram(unsigned char* a, int* counts) { atomicAdd(counts + a[threadIdx.x], 1); }
KERNEL vectors(float4* a, float4* b) { b[threadIdx.x] = a[threadIdx.x]; }
KERNEL reduce(int* a) {
    __shared__ int s[256];
    int t = threadIdx.x;
    s[t] = a[t];
    for (int d = 128; d; d >>= 1) { __syncthreads(); if (t < d) s[t] += s[t + d]; }
    a[t] = s[t];
}
"""


def test_the_opcodes_give_copies_divisions_atomics_and_widths():
    counts = {"MOV": 100, "IMAD.MOV.U32": 816, "FCHK": 2, "MUFU.RCP": 5, "MUFU.RCP64H": 1, "I2F.U32.RP": 3, "I2F": 3}
    counts |= {"LDG.E.U8": 10, "LDG.E.128": 10, "LDS.64": 10, "LD.E": 10, "RED.E.ADD": 10, "REDUX": 20}
    assert signals(Readings(opcodes={WARP_OPCODES_IN_FULL: counts})) == pytest.approx(
        {
            "move_pct": 10,
            "generic_access_pct": 25,
            "atomic_access_pct": 25,
            "special_functions": 6,
            "divisions": 6,
            "division_pct": (2 * 11 + 19 + 3 * 17) / 10,
            "load_bytes": 8.5,
            "load_spread_pct": None,
            "shared_load_bytes": 8,
        }
    )


def test_bare_opcodes_do_not_tell_of_divisions_or_widths():
    found = signals(Readings(opcodes={WARP_OPCODES: {"MOV": 1, "LDG": 1}}))
    assert found == {"move_pct": 50, "generic_access_pct": 0, "atomic_access_pct": 0, "special_functions": 0}
    assert signals(Readings()) == {}


def compiled(folder, *flags):
    """Each kernel's signals, as if each of its instructions ran once."""
    (folder / "k.cu").write_text(KERNELS)
    subprocess.run([program("nvcc"), "-cubin", *flags, "k.cu"], cwd=folder, check=True)
    listing = subprocess.check_output([nvdisasm(), "-c", folder / "k.cubin"], text=True)
    parts = re.split(r"^\.text\.(\S+):", listing, flags=re.MULTILINE)
    opcodes = re.compile(r"/\*[0-9a-f]{4}\*/\s+(?:@\S+ )?(?!NOP)([A-Z][\w.]*)")
    return {
        name: signals(Readings(opcodes={WARP_OPCODES_IN_FULL: Counter(opcodes.findall(code))}))
        for name, code in zip(parts[1::2], parts[2::2], strict=True)
        if f"KERNEL {name}(" in KERNELS
    }


@pytest.mark.parametrize("arch", ["sm_75", "sm_120"])
def test_what_nvcc_makes_with_device_debug_is_a_debug_build(tmp_path, arch):
    assert [is_debug_build(found) for found in compiled(tmp_path, f"-arch={arch}", "-G").values()] == [True] * 8


def test_what_nvcc_optimises_is_none_and_shows_its_divisions_and_widths(tmp_path):
    found = compiled(tmp_path, "-arch=sm_86")
    assert [is_debug_build(own) for own in found.values()] == [False] * 8
    assert {name for name, own in found.items() if own["divisions"]} == {"fp32", "fp64", "integer"}
    assert [found[name]["load_bytes"] for name in ("histogram", "saxpy", "fp64", "vectors")] == [1, 4, 8, 16]
    assert found["histogram"]["atomic_access_pct"] == 50
