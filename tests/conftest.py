import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

# A test that forgets --feed meets a closed port on loopback, never GDELT.
os.environ["NEWSVEC_FEED"] = "http://127.0.0.1:9/"


@pytest.fixture(scope="session")
def real_data():
    """A folder of real GDELT files and labelled sets, which the project does not ship."""
    folder = os.environ.get("NEWSVEC_TEST_DATA")
    if not folder:
        pytest.skip("set NEWSVEC_TEST_DATA to a folder of real GDELT files")
    return Path(folder)
