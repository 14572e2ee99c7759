# A uint32 kernel on an NVIDIA GPU. It has no floating-point work, so it is drawn on the integer roofline.
#     roofsweep run config/integer.yaml
study: demo-integer
profiler: ncu

sources: [../examples/hash/hash.cu, ../examples/gpu.h]

# Build machine code for this node's GPU, since an older driver cannot compile a newer toolkit's PTX. A node with no GPU
# builds for all architectures. If the runs use a different GPU from the build node's, name it instead: ARCH=sm_90.
setup: export ARCH=$(nvidia-smi -L >/dev/null 2>&1 && echo native || echo all)
build: nvcc -O3 -lineinfo -arch=$ARCH ../examples/hash/hash.cu -o {build_dir}/hash
check: "{build_dir}/hash {rounds} --verify"
run: "{build_dir}/hash {rounds}"

matrix:
  rounds: [1, 8, 64, 256]       # from memory-bound to compute-bound
problem: [rounds]

repeats: 0                      # take only the counter run, since there is nothing to rank
timeout: 10m
kernels: {skip: 1}              # leave out the first of the four launches, as warm-up
