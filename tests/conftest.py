import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data_dir():
    """The folder of real data sets; a test that asks for it is skipped without one."""
    folder = os.environ.get("JAXCROWD_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs real data: set JAXCROWD_DATA")
    return Path(folder).resolve()
