# Three ways to take a softmax in PyTorch. Needs a python3 that has torch. With no GPU, it times CPU operators.
#     roofsweep run config/python.yaml
study: demo-python
profiler: torch                 # or ncu, for counters
sources: [../examples/softmax/softmax.py]

# Each function takes the matrix's parameters, sets up, and returns the callable to time.
call: {python: python3, launches: 10}
workloads:
  in-steps: {call: "../examples/softmax/softmax.py:in_steps"}
  by-logarithms: {call: "../examples/softmax/softmax.py:by_logarithms"}
  fused: {call: "../examples/softmax/softmax.py:fused"}
baseline: in-steps

matrix:
  columns: [256, 4096]
problem: [columns]              # variants are compared only at the same size
compare: {same_job: true}       # the variants share no kernel, but compute the same result

env: {OMP_NUM_THREADS: 1}       # on a CPU, one thread gives steadier times
repeats: auto                   # 3 to 30 timing runs, until the answer is settled
timeout: 5m
