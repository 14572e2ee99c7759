# Three ways to multiply matrices on one CPU core. Needs only a C compiler.
#     roofsweep run config/cpu.yaml
study: demo-cpu
profiler: trace                 # the program times its own kernels and writes them to $ROOFSWEEP_TRACE

# Paths are relative to this file. Changing any of these files causes a new build and new runs.
sources: [../examples/gemm/gemm.c, ../examples/gemm/matrices.h, ../examples/trace.h, ../examples/peak.c]
check: "{build_dir}/gemm {n} --verify"        # a variant with a wrong answer is never ranked
run: "{build_dir}/gemm {n}"

matrix:
  tile: [8, 16, 32, 64]
  n: [256, 512]
problem: [n]                    # variants are compared only at the same size

workloads:
  naive:
    build: cc -O3 -DMETHOD=naive ../examples/gemm/gemm.c -o {build_dir}/gemm
    matrix: {tile: null}        # only the tiled kernel sweeps the tile size
  reordered:
    build: cc -O3 -DMETHOD=reordered ../examples/gemm/gemm.c -o {build_dir}/gemm
    matrix: {tile: null}
  tiled:
    build: cc -O3 -DMETHOD=tiled -DTILE={tile} ../examples/gemm/gemm.c -o {build_dir}/gemm
baseline: naive

repeats: auto                   # 3 to 30 timing runs, until the answer is settled
timeout: 2m
kernels: {skip: 1}              # leave out the first of the four launches, as warm-up

# A trace has no counters, so the work per launch is declared. The bytes are the least possible: each matrix moved once.
work:
  gemm: {fp32: 2 * n**3, dram: 12 * n**2}

# The peak rates of one core, measured once with the same compiler flags as the kernels.
roofs:
  command: cc -O3 ../examples/peak.c -o {build_dir}/peak && {build_dir}/peak
