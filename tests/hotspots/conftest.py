from importlib.util import find_spec

import pytest

from tests.support.needs import need


@pytest.fixture(scope="session")
def package():
    need(find_spec("ncu_report"), "needs the ncu-report package: install roofsweep[nvidia]")
