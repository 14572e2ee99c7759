#!/usr/bin/env bash
# Installs the programs that the whole test suite uses: build tools, Chromium, Slurm, Open MPI, environment modules,
# hipcc, two releases of Nsight Compute, nvcc, cuobjdump, nvdisasm and PyTorch. For Debian, as root, with micromamba
# on PATH.
set -euo pipefail

tools=${ROOFSWEEP_TOOLS:-$HOME/.cache/roofsweep-tools}
packages=(build-essential cmake ninja-build ccache git chromium chromium-headless-shell environment-modules
    slurmctld slurmd slurm-client munge iproute2 openmpi-bin libopenmpi-dev hipcc)

if ! dpkg -s "${packages[@]}" >/dev/null 2>&1; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}" >/dev/null
fi

for version in 2026.1.0 2023.1; do
    if ! compgen -G "$tools/ncu-$version/nsight-compute-*/ncu" >/dev/null; then
        micromamba create -q -y -p "$tools/ncu-$version" -c conda-forge "nsight-compute=$version"
    fi
done

# The tests take this one only where PATH has none.
if ! command -v nvcc >/dev/null && [ ! -x "$tools/nvcc/bin/nvcc" ]; then
    micromamba create -q -y -p "$tools/nvcc" -c conda-forge cuda-nvcc-impl=13.0 cuda-nvtx-dev=13.0
fi

# cuobjdump reads a program's kernels, and nvdisasm counts the opcodes of debug builds. Each links only the C library.
for tool in cuobjdump nvdisasm; do
    if [ ! -x "$tools/$tool/bin/$tool" ]; then
        micromamba create -q -y -p "$tools/$tool" -c conda-forge --no-deps "cuda-$tool=13.2"
    fi
done

# In an environment of its own, as a user's PyTorch is.
if ! "$tools/torch-2.13.0/bin/python3" -c 'import numpy, nvtx, torch' 2>/dev/null; then
    python3 -m venv "$tools/torch-2.13.0"
    "$tools/torch-2.13.0/bin/pip" install --quiet --disable-pip-version-check torch==2.13.0 numpy nvtx
fi
