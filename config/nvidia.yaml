# Three ways to multiply matrices on an NVIDIA GPU. Needs nvcc and Nsight Compute.
#     roofsweep run config/nvidia.yaml
study: demo-nvidia
profiler: ncu

# Paths are relative to this file. Changing any of these files causes a new build and new runs.
sources: [../examples/gemm/gemm.cu, ../examples/gemm/matrices.h, ../examples/gpu.h]
check: "{build_dir}/gemm {n} --verify"        # a variant with a wrong answer is never ranked
run: "{build_dir}/gemm {n}"

matrix:
  tile: [8, 16, 32]
  n: [1024, 2048]
problem: [n]                    # variants are compared only at the same size

# Build machine code for this node's GPU, since an older driver cannot compile a newer toolkit's PTX. A node with no GPU
# builds for all architectures. If the runs use a different GPU from the build node's, name it instead: ARCH=sm_90.
setup: export ARCH=$(nvidia-smi -L >/dev/null 2>&1 && echo native || echo all)
workloads:
  naive:
    build: nvcc -O3 -lineinfo -arch=$ARCH -DMETHOD=naive ../examples/gemm/gemm.cu -o {build_dir}/gemm
    matrix: {tile: null}        # only the tiled kernel sweeps the tile size
  reordered:
    build: nvcc -O3 -lineinfo -arch=$ARCH -DMETHOD=reordered ../examples/gemm/gemm.cu -o {build_dir}/gemm
    matrix: {tile: null}
  tiled:
    build: nvcc -O3 -lineinfo -arch=$ARCH -DMETHOD=tiled -DTILE={tile} ../examples/gemm/gemm.cu -o {build_dir}/gemm
baseline: naive

repeats: auto                   # repeat timing runs until the ranking is settled; counters are collected once per variant
timeout: 10m
kernels: {skip: 1}              # leave out the first of the four launches, as warm-up
