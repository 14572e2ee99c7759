"""What each piece of advice says to change, with a sketch of it in CUDA or HIP C++."""

from textwrap import dedent
from typing import NamedTuple


class Remedy(NamedTuple):
    title: str
    change: str
    sketch: str


def _remedy(title: str, change: str, sketch: str) -> Remedy:
    return Remedy(title, change, dedent(sketch).strip())


REMEDIES = {
    "debug_build": _remedy(
        "Debug build",
        "This looks like code compiled with -G, which turns the optimiser off and can cost a factor of 100. Its "
        "counters say little about the optimised kernel, so other advice is held back. Build without -G, and measure "
        "again: -lineinfo gives source lines at no cost.",
        """
        nvcc -O3 -lineinfo kernel.cu  // in place of nvcc -G
        """,
    ),
    "communication": _remedy(
        "Communication kernel, which waits by design",
        "By its name it exchanges data with other devices. Such a kernel takes few blocks on purpose and waits for "
        "its peers, so advice on filling the device is held back. Look at the balance between ranks, the size of "
        "the messages, and the overlap with computation.",
        "",
    ),
    "uncoalesced": _remedy(
        "Uncoalesced global access",
        "Let neighbouring threads touch neighbouring addresses: store structures as one array per field, and run "
        "the fastest thread index along the contiguous dimension.",
        """
        // Before: a warp's loads are sizeof(Body) apart.
        bodies[i].x += dt * bodies[i].vx;
        // After: they are adjacent.
        x[i] += dt * vx[i];
        """,
    ),
    "bank_conflicts": _remedy(
        "Shared-memory bank conflicts",
        "Spread a warp's shared-memory accesses over the banks: pad each row, or swizzle the column index.",
        """
        __shared__ float tile[32][32 + 1];  // a column now falls in 32 banks
        float v = tile[threadIdx.x][row];
        // Or with no padding: tile[r][c ^ r], in both the store and the load.
        """,
    ),
    "spills": _remedy(
        "Register spills or private arrays in memory",
        "Keep fewer values alive, index small arrays with constants only, or allow more registers per thread.",
        """
        __global__ void __launch_bounds__(128) step(...) {  // a smaller block leaves each thread more registers
            float acc[8];
            #pragma unroll                                  // constant indices keep acc in registers
            for (int j = 0; j < 8; ++j) acc[j] = 0;
        """,
    ),
    "low_occupancy": _remedy(
        "Low occupancy",
        "Too few warps are resident to hide latency. Use less of what limits them, or give each thread more "
        "independent work.",
        """
        __global__ void __launch_bounds__(256, 4) step(...) {  // caps the registers, so that more blocks fit
            __shared__ float tile[32][32];                     // and a smaller tile than [64][64]
        """,
    ),
    "little_work": _remedy(
        "Too little parallel work",
        "The grid does not fill the device. Use smaller blocks or tiles, split the longest loop over blocks, or "
        "batch several problems into one launch.",
        """
        dim3 grid(tiles_x, tiles_y, batch);  // one launch in place of `batch` small ones
        step<<<grid, block>>>(inputs, outputs);
        // In the kernel: const float* input = inputs[blockIdx.z];
        """,
    ),
    "divergence": _remedy(
        "Divergence",
        "Many lanes sit idle. Give a warp's threads the same branch and trip count by sorting or compacting the "
        "work, and make the block a multiple of the warp size.",
        """
        // Before: few lanes of each warp take the branch.
        if (active[i]) update(i);
        // After: an earlier pass lists the active items, so that warps are full.
        if (i < count) update(active_items[i]);
        """,
    ),
    "slow_fp64": _remedy(
        "FP64 on a device where it is slow",
        "Use FP32 where its precision is enough. Look for literals and functions that promote to double.",
        """
        y = 0.5 * sqrt((double)x);  // FP64
        y = 0.5f * sqrtf(x);        // FP32
        """,
    ),
    "matrix_unused": _remedy(
        "Matrix units unused",
        "If the work is a matrix product or a convolution, call the vendor's library or use matrix instructions. "
        "They may need a narrower input type.",
        """
        wmma::load_matrix_sync(a, A + row * K + k, K);  // 16x16 fragments, one warp each
        wmma::load_matrix_sync(b, B + k * N + column, N);
        wmma::mma_sync(sum, a, b, sum);
        """,
    ),
    "poor_locality": _remedy(
        "Poor locality",
        "The same data is fetched from a cache many times. Load it once and reuse it from registers or shared "
        "memory, by giving each thread several outputs. Strided access burdens a cache in the same way.",
        """
        float sum[4] = {};
        for (int k = 0; k < K; ++k) {
            float b = B[k * N + column];  // one load serves four outputs
            for (int j = 0; j < 4; ++j) sum[j] += A[(row + j) * K + k] * b;
        }
        """,
    ),
    "shared_traffic": _remedy(
        "Too many shared-memory accesses",
        "Lay the tile out so that a thread's values are adjacent, and read them 16 bytes at a time. Keep in "
        "registers what is used again, and let each value serve several outputs.",
        """
        __shared__ __align__(16) float As[BK][BM];             // transposed: a thread's rows are adjacent
        float4 a = *reinterpret_cast<float4*>(&As[k][row]);  // one load in place of four
        """,
    ),
    "busy_l1": _remedy(
        "Too many loads, from L1 or shared memory",
        "L1 and shared memory are one unit, and this profile does not tell them apart or count bank conflicts; a "
        "full counter run does. Either way, let each loaded value serve several outputs, and load 16 bytes at a time.",
        """
        float b = tile[k][column];  // one load serves four outputs
        for (int j = 0; j < 4; ++j) sum[j] += a[j] * b;
        """,
    ),
    "narrow_loads": _remedy(
        "Narrow loads that could be vectors",
        "Neighbouring threads each load a few adjacent bytes. Let each take 16, so that fewer instructions keep "
        "more in flight. The address must be a multiple of 16, and the remainder needs a loop of its own.",
        """
        float4 v = reinterpret_cast<const float4*>(in)[i];  // for i < n / 4
        reinterpret_cast<float4*>(out)[i] = {f(v.x), f(v.y), f(v.z), f(v.w)};
        """,
    ),
    "costly_division": _remedy(
        "Costly division",
        "A division or a remainder takes ten to twenty instructions. Multiply by a reciprocal that is worked out "
        "once, where its rounding will do. Make an integer divisor a compile-time constant or a power of two.",
        """
        y[i] = x[i] * inverse;  // the host passes 1.0f / norm
        int row = i / WIDTH;    // a constant: a multiplication and a shift
        """,
    ),
    "special_functions": _remedy(
        "Special functions or conversions fill their unit",
        "Roots, reciprocals, exponentials, sines and some conversions run at a fraction of the rate of other "
        "arithmetic. Work each out once and keep it, merge them, and keep values in one type.",
        """
        float r = rsqrtf(d2);   // one in place of sqrtf and a division
        float e = expf(a + b);  // in place of expf(a) * expf(b)
        """,
    ),
    "contended_atomics": _remedy(
        "Contended atomics",
        "Atomics on the same address take turns. Combine values within the warp or in shared memory first, and "
        "send one atomic per block; or keep several copies of the result, and add them up afterwards.",
        """
        for (int d = warpSize / 2; d > 0; d /= 2) v += __shfl_down_sync(~0u, v, d);
        if (threadIdx.x % warpSize == 0) atomicAdd(sum, v);  // one per warp
        """,
    ),
    "tail_wave": _remedy(
        "A partial last wave",
        "The last blocks run while much of the device is empty. Make the grid a whole number of waves, or use "
        "smaller blocks or tiles, so that there are many waves.",
        """
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, step, threads, 0);
        step<<<resident * multiprocessors, threads>>>(n);  // one wave, with a grid-stride loop
        """,
    ),
    "barrier_stalls": _remedy(
        "Waiting at barriers",
        "Warps wait for the slowest of their block. Share the work evenly between barriers, give each thread more "
        "of it, exchange values within a warp by shuffles, or use smaller blocks.",
        """
        // The last five steps of a reduction need no __syncthreads().
        for (int d = 16; d > 0; d /= 2) v += __shfl_down_sync(~0u, v, d);
        """,
    ),
    "memory_latency": _remedy(
        "Waiting for memory, with bandwidth to spare",
        "Keep more bytes in flight: use wider loads, and issue several independent ones before their first use.",
        """
        float4 a = in[i], b = in[i + stride];  // both are on their way before either is needed
        out[i] = f(a);
        out[i + stride] = f(b);
        """,
    ),
    "at_memory_roof": _remedy(
        "Already at the memory roof",
        "Tuning cannot gain much. Move fewer bytes: fuse neighbouring kernels, reuse data on the chip, or store it "
        "in a narrower type.",
        """
        // Before: scale<<<...>>>(x, t); add<<<...>>>(t, y);  t goes out to memory and comes back.
        y[i] += a * x[i];  // one kernel, and t is a register
        """,
    ),
    "at_compute_roof": _remedy(
        "Already at the compute roof",
        "Tuning cannot gain much. Do fewer operations, or cheaper ones: hoist what does not change, or use a "
        "narrower type.",
        """
        const float scale = 1.0f / norm;  // one division in place of n
        for (int j = 0; j < n; ++j) y[j] = x[j] * scale;
        """,
    ),
}
