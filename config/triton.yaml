# A Triton softmax, swept over its number of warps, against PyTorch's own. Needs a GPU, and a python3 that has torch and triton.
#     roofsweep run config/triton.yaml
study: demo-triton
profiler: torch                 # or ncu, for counters
sources: [../examples/softmax/softmax.py, ../examples/softmax/softmax_triton.py]

workloads:
  pytorch:
    call: ../examples/softmax/softmax.py:fused
  triton:
    call: ../examples/softmax/softmax_triton.py:kernel    # compiled during the warm-up
    matrix: {warps: [1, 2, 4, 8, 16]}
baseline: pytorch

matrix:
  columns: [256, 4096]
problem: [columns]
compare: {same_job: true}       # the variants share no kernel, but compute the same result

# Each of the 1024 rows is read once and written once.
work:
  (?i)softmax: {dram: 8 * 1024 * columns}

repeats: auto                   # 3 to 30 timing runs, until the answer is settled
timeout: 5m
