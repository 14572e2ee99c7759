#!/usr/bin/env bash
# Installs the programs that the whole test suite uses: Chromium, Slurm, Open MPI, environment modules, two
# releases of Nsight Compute, cuobjdump, hipcc and PyTorch. For Debian, as root, with micromamba on PATH.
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

# It links only the C library, and nothing here needs nvdisasm.
if [ ! -x "$tools/cuobjdump/bin/cuobjdump" ]; then
    micromamba create -q -y -p "$tools/cuobjdump" -c conda-forge --no-deps cuda-cuobjdump=13.2
fi

# In an environment of its own, as a user's PyTorch is.
if ! "$tools/torch-2.13.0/bin/python3" -c 'import numpy, nvtx, torch' 2>/dev/null; then
    python3 -m venv "$tools/torch-2.13.0"
    "$tools/torch-2.13.0/bin/pip" install --quiet --disable-pip-version-check torch==2.13.0 numpy nvtx
fi

# To count the opcodes of debug builds.
if [ ! -x "$tools/nvdisasm/bin/nvdisasm" ]; then
    micromamba create -q -y -p "$tools/nvdisasm" -c conda-forge --no-deps cuda-nvdisasm=13.2
fi
