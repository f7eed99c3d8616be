import json
from pathlib import Path

import numpy as np
import pytest
import zstandard
from msgspec.structs import replace

import newsvec
from newsvec.models.article import Article, stable_id
from newsvec.streams.storage.stores.codec import FORMAT
from tests.support.news import digests, publish, published, slot

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_stored_folder_opens_whole_and_goes_on_in_its_own_space(version, tmp_path):
    fixture = FIXTURES / f"format-{version}"
    stored = zstandard.decompress((fixture / "newsvec.db.zst").read_bytes())
    (tmp_path / "newsvec.db").write_bytes(stored)
    assert digests(tmp_path) == json.loads((fixture / "digests.json").read_text())

    *_, record = newsvec.subscribe("articles", data=tmp_path, follow=False)
    *_, vector = newsvec.subscribe("vectors", data=tmp_path, follow=False)
    old = Article(**{name: getattr(record, name) for name in Article.__struct_fields__})
    news = newsvec.load(data=tmp_path)
    assert np.dot(news.embed([old])[0], vector.array) > 0.99
    assert len(news.keyed_vectors("2026-03-02")) > 0

    before, url = published(tmp_path, "matches"), old.url + "?copy"
    publish(tmp_path, [slot(old, replace(old, id=stable_id(url), url=url))], retention_days=1e5)
    *kept, copy = published(tmp_path, "matches")
    assert kept == before
    assert old.id in [match["id"] for match in copy["matches"]]
    assert copy["story"] == before[-1]["story"]
    assert published(tmp_path, "vectors")[-1]["model"] == vector.model.replace("-3", "-4")
