"""Each program is compiled once, by the real compilers."""

import os
import subprocess
from functools import cache
from pathlib import Path

import pytest

from tests.support.needs import cuobjdump, program

SOURCE = Path(__file__).parents[1] / "support" / "compiled.cu"


@pytest.fixture(scope="session")
def compiled(tmp_path_factory):
    """Gives the file that a compiler makes of compiled.cu. What it printed is beside it, in `log`."""

    @cache
    def compile_(compiler, flags):
        folder = tmp_path_factory.mktemp(compiler)
        argv = [program(compiler), *flags.split(), SOURCE, "-o", folder / "k"]
        env = os.environ | {"HIP_PLATFORM": "amd"}  # or hipcc may hand the source to nvcc
        done = subprocess.run(argv, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        assert done.returncode == 0, done.stdout
        (folder / "log").write_text(done.stdout)
        return folder / "k"

    return compile_


@pytest.fixture
def with_cuobjdump(monkeypatch):
    monkeypatch.setenv("PATH", f"{cuobjdump().parent}:{os.environ['PATH']}")
