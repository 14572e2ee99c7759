# Did this change slow the kernel down? Compares the working tree with a git revision, and exits with 3 if it did.
#     BASE_SHA=$(git merge-base HEAD main) roofsweep run config/before-after.yaml
study: before-after
profiler: trace

sources: [../examples/gemm/gemm.c, ../examples/gemm/matrices.h, ../examples/trace.h]
build: cc -O3 -DMETHOD=tiled -DTILE=32 ../examples/gemm/gemm.c -o {build_dir}/gemm
check: "{build_dir}/gemm {n} --verify"
run: "{build_dir}/gemm {n}"

matrix:
  n: [512, 1024]
problem: [n]

workloads:
  before:
    git: ${BASE_SHA}            # built in a checkout of its own
  after: {}                     # the working tree, uncommitted edits included
baseline: before

repeats: auto                   # 3 to 30 timing runs, until the answer is settled
timeout: 2m
kernels: {skip: 1}              # leave out the first of the four launches, as warm-up

compare:
  gate: true
  threshold: 5%                 # shared CI machines are noisy; 2% suits a quiet one
