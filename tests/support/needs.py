"""What a test needs beyond a bare clone. Without it the test skips, except in CI, where it fails."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TOOLS = Path(os.environ.get("ROOFSWEEP_TOOLS", Path.home() / ".cache" / "roofsweep-tools"))
NCU_VERSIONS = ("2026.1.0", "2023.1")


def need(present, reason):
    if not present:
        (pytest.fail if os.environ.get("ROOFSWEEP_NO_SKIPS") else pytest.skip)(reason)


def program(name):
    path = shutil.which(name)
    need(path, f"needs {name} on PATH")
    return path


def real_ncu(version="2026.1.0"):
    """The ncu that scripts/install-test-tools.sh installs. It is kept off PATH."""
    found = sorted((TOOLS / f"ncu-{version}").glob("nsight-compute-*/ncu"))
    need(found, f"needs Nsight Compute {version}: run scripts/install-test-tools.sh")
    return found[0]


def cuobjdump():
    """The one that scripts/install-test-tools.sh installs. It is kept off PATH."""
    path = TOOLS / "cuobjdump" / "bin" / "cuobjdump"
    need(path.exists(), "needs cuobjdump: run scripts/install-test-tools.sh")
    return path


def torch_python():
    """An interpreter that has PyTorch's CPU build and NVTX, and not roofsweep."""
    python = TOOLS / "torch-2.13.0" / "bin" / "python3"
    need(python.exists(), "needs PyTorch 2.13.0: run scripts/install-test-tools.sh")
    return python


def ncu_samples():
    """NVIDIA's sample reports, which come with Nsight Compute."""
    return real_ncu().parent / "extras" / "samples"
