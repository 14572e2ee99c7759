"""What a test needs beyond a bare clone. Without it the test skips, and says why.

Under ROOFSWEEP_NO_SKIPS, as in CI, it fails instead. Only the corpus may be absent there, since it cannot be installed.
"""

import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TOOLS = Path(os.environ.get("ROOFSWEEP_TOOLS", Path.home() / ".cache" / "roofsweep-tools"))
CORPUS = Path(os.environ.get("ROOFSWEEP_CORPUS") or ROOT.parent / "shared" / "corpus")
NCU_VERSIONS = ("2026.1.0", "2023.1")

_EXTRAS = {"nvidia": "ncu_report", "slurm": "snakemake_executor_plugin_slurm"}


def need(present, reason):
    if not present:
        (pytest.fail if os.environ.get("ROOFSWEEP_NO_SKIPS") else pytest.skip)(reason)


def corpus_folder(name=None):
    """The corpus of real profiles, or a part of it that lies beside it."""
    if not CORPUS.exists() and not os.environ.get("ROOFSWEEP_CORPUS"):
        pytest.skip("needs the corpus of real profiles, which is not part of the project: see CONTRIBUTING.md")
    folder = CORPUS.resolve().with_name(name) if name else CORPUS.resolve()
    need(folder.is_dir(), f"needs the corpus folder {folder}")
    return folder


def extra(name):
    need(find_spec(_EXTRAS[name]), f"needs roofsweep's {name} extra: run make install")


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
    return _cuda_tool("cuobjdump")


def nvdisasm():
    return _cuda_tool("nvdisasm")


def torch_python():
    """An interpreter that has PyTorch's CPU build and NVTX, and not roofsweep."""
    python = TOOLS / "torch-2.13.0" / "bin" / "python3"
    need(python.exists(), "needs PyTorch 2.13.0: run scripts/install-test-tools.sh")
    return python


def ncu_samples():
    """NVIDIA's sample reports, which come with Nsight Compute. It takes the nvidia extra to read them."""
    extra("nvidia")
    folder = real_ncu().parent / "extras" / "samples"
    need(folder.is_dir(), "needs Nsight Compute's samples: run scripts/install-test-tools.sh")
    return folder


def _cuda_tool(name):
    """The one that scripts/install-test-tools.sh installs. It is kept off PATH."""
    path = TOOLS / name / "bin" / name
    need(path.exists(), f"needs {name}: run scripts/install-test-tools.sh")
    return path
