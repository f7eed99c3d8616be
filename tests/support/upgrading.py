"""Stored folders of each format, and a second pretrained model."""

from contextlib import contextmanager
from pathlib import Path

import pytest
import zstandard
from msgspec.structs import replace

from newsvec.models.article import Article, stable_id
from newsvec.models.pretrained import TABLE_FILES, folder_in_use, pretrained, write_networks

FIXTURES = Path(__file__).parents[1] / "fixtures"


def unpack_fixture(version, folder):
    """Make `folder` the data folder that was saved in a format, and return it."""
    folder.mkdir(exist_ok=True)
    packed = (FIXTURES / f"format-{version}" / "newsvec.db.zst").read_bytes()
    (folder / "newsvec.db").write_bytes(zstandard.decompress(packed))
    return folder


@contextmanager
def another_model(folder):
    """Have NEWSVEC_MODEL name a copy of the model in use that weighs terms differently."""
    networks = pretrained().networks
    folder.mkdir(exist_ok=True)
    if not (folder / "model.json").exists():
        for name in TABLE_FILES:
            (folder / name).symlink_to(folder_in_use().resolve() / name)
        weights = type(networks.weights)(*(array * 0.9 for array in networks.weights))
        write_networks(folder, networks._replace(weights=weights))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NEWSVEC_MODEL", str(folder))
        pretrained.cache_clear()
        try:
            yield
        finally:
            pretrained.cache_clear()


def article_of(record):
    return Article(**{name: getattr(record, name) for name in Article.__struct_fields__})


def copy_of(article):
    """Return the same article on another site."""
    url = f"https://copies.example/{article.id}"
    return replace(article, id=stable_id(url), url=url, source="copies.example")
