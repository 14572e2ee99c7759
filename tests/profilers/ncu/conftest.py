from functools import cache

import pytest

from roofsweep.profilers.ncu import read
from roofsweep.selection import Selection
from tests.support.ncu_reports import raw_csv


@pytest.fixture(scope="session")
def real(corpus, package):
    """The one profile of the corpus file whose name starts so."""

    @cache
    def profile(start):
        (path,) = (corpus / "ncu").glob(f"{start}*")
        (found,) = read.read(path, Selection())
        return found

    return profile


@pytest.fixture
def read_text(tmp_path):
    def profiles(content, **selection):
        path = tmp_path / "export.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read.read(path, Selection(**selection))

    return profiles


@pytest.fixture
def kernel_of(read_text):
    """The one kernel of these invented launches, by way of a CSV, which needs none of NVIDIA's software."""

    def kernel(*launches):
        (profile,) = read_text(raw_csv(launches))
        (found,) = profile.kernels
        return found

    return kernel
