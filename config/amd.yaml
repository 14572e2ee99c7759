# Three ways to multiply matrices on an AMD GPU. Needs hipcc and rocprof-compute.
#     roofsweep run config/amd.yaml
study: demo-amd
profiler: rocprof-compute

# Paths are relative to this file. Changing any of these files causes a new build and new runs.
sources: [../examples/gemm/gemm.cu, ../examples/gemm/matrices.h, ../examples/gpu.h]
check: "{build_dir}/gemm {n} --verify"        # a variant with a wrong answer is never ranked
run: "{build_dir}/gemm {n}"

matrix:
  tile: [8, 16, 32]
  n: [1024, 2048]
problem: [n]                    # variants are compared only at the same size

# Where the build host has no GPU, add --offload-arch=gfx942 or the like.
workloads:
  naive:
    build: hipcc -O3 -DMETHOD=naive -x hip ../examples/gemm/gemm.cu -o {build_dir}/gemm
    matrix: {tile: null}        # only the tiled kernel sweeps the tile size
  reordered:
    build: hipcc -O3 -DMETHOD=reordered -x hip ../examples/gemm/gemm.cu -o {build_dir}/gemm
    matrix: {tile: null}
  tiled:
    build: hipcc -O3 -DMETHOD=tiled -DTILE={tile} -x hip ../examples/gemm/gemm.cu -o {build_dir}/gemm
baseline: naive

repeats: auto                   # repeat timing runs until the ranking is settled; counters are collected once per variant
timeout: 20m
kernels: {skip: 1}              # leave out the first of the four launches, as warm-up
