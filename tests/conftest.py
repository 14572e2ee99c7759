import gc
import os
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

from roofsweep.garbage import collect_seldom
from tests.support.needs import TOOLS, corpus_folder, extra

SLOW = ("workflow/", "torch", "selftest", "runner/", "report/html/")

# Containers often forbid bytecode, and then each of the tests' thousands of processes compiles roofsweep again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
# No test multiplies large matrices, and idle BLAS threads spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Without a configuration, Slurm's commands look for a cluster in the DNS. Snakemake runs them as it starts.
os.environ["SLURM_CONF"] = os.devnull
# Last, so that the machine's own nvcc comes first.
os.environ["PATH"] += f"{os.pathsep}{TOOLS / 'nvcc' / 'bin'}"
collect_seldom()

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The slow files go first, so that no core waits for another at the end."""
    items.sort(key=lambda item: not any(part in item.nodeid.partition("::")[0] for part in SLOW))
    gc.freeze()  # the tests and all that they import stay to the end


@pytest.fixture(scope="session")
def corpus():
    """The folder of real profiles, which is not part of the project."""
    return corpus_folder()


@pytest.fixture(scope="session")
def corpus_2():
    """More of them, in the folder corpus-2 beside the first."""
    return corpus_folder("corpus-2")


@pytest.fixture(scope="session")
def package():
    """NVIDIA's ncu-report, which reads .ncu-rep files."""
    extra("nvidia")


@pytest.fixture(scope="session")
def hosts(tmp_path_factory):
    return tmp_path_factory.mktemp("hosts")


@pytest.fixture(autouse=True)
def own_host(hosts, monkeypatch):
    """Tests run side by side, so each has locks of its own, and none sees this machine's GPUs or scheduler job."""
    folder = Path(tempfile.mkdtemp(dir=hosts))  # mktemp lists all earlier folders
    monkeypatch.setenv("ROOFSWEEP_LOCKS", str(folder / "locks"))
    monkeypatch.setenv("EXECUTIONS", str(folder / "executions"))
    for variable in ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ZE_AFFINITY_MASK"):
        monkeypatch.setenv(variable, "")
    monkeypatch.delenv("SLURM_JOB_ID", raising=False)


@pytest.fixture
def project(tmp_path):
    from tests.support.project import Project

    return Project(tmp_path / "my project")
