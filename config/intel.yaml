# Three ways to multiply matrices on an Intel GPU. Needs icpx and Advisor: source oneAPI's setvars.sh first.
#     roofsweep run config/intel.yaml
study: demo-intel
profiler: advisor

# Paths are relative to this file. Changing any of these files causes a new build and new runs.
sources: [../examples/gemm/gemm.sycl.cpp, ../examples/gemm/matrices.h]
env: {ONEAPI_DEVICE_SELECTOR: "level_zero:gpu"}
check: "{build_dir}/gemm {n} --verify"        # a variant with a wrong answer is never ranked
run: "{build_dir}/gemm {n}"

matrix:
  tile: [8, 16]
  n: [1024, 2048]
problem: [n]                    # variants are compared only at the same size

workloads:
  naive:
    build: icpx -fsycl -O3 -g -fp-model=precise -DMETHOD=naive ../examples/gemm/gemm.sycl.cpp -o {build_dir}/gemm
    matrix: {tile: null}        # only the tiled kernel sweeps the tile size
  reordered:
    build: icpx -fsycl -O3 -g -fp-model=precise -DMETHOD=reordered ../examples/gemm/gemm.sycl.cpp -o {build_dir}/gemm
    matrix: {tile: null}
  tiled:
    build: icpx -fsycl -O3 -g -fp-model=precise -DMETHOD=tiled -DTILE={tile} ../examples/gemm/gemm.sycl.cpp -o {build_dir}/gemm
baseline: naive

repeats: auto                   # repeat timing runs until the ranking is settled; counters are collected once per variant
timeout: 20m
