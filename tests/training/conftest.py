import pytest

from newsvec.streams.inputs.generated import World, write_feed
from tests.support.news import START


@pytest.fixture(scope="session")
def labelled(tmp_path_factory):
    """A folder of generated GDELT files, and their labels."""
    folder = tmp_path_factory.mktemp("labelled")
    files = folder / "feed", folder / "labels.tsv"
    write_feed(World(1, 80, bursts=(START,)), files[0], START, 4, light=True, labels=files[1])
    return files
