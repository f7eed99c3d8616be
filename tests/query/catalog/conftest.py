import pytest

from newsvec.streams.storage.folder import write_folder
from tests.support.catalog import Cataloged


@pytest.fixture
def news(tmp_path):
    with write_folder(tmp_path) as folder:
        deployment = Cataloged(tmp_path / "catalog", folder.topics, folder.store)
        yield deployment
        deployment.catalog.close()
