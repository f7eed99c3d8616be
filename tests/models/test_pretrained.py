import json
import shutil

import numpy as np
import pytest

from newsvec.errors import InputError
from newsvec.models.pretrained import (
    SHIPPED,
    Networks,
    Pretrained,
    folder_in_use,
    pretrained,
    write_networks,
)


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(folder_in_use(), tmp_path / "model")


def edit(folder, change):
    described = json.loads((folder / "model.json").read_text())
    change(described)
    (folder / "model.json").write_text(json.dumps(described))


def assert_refused(folder, cause=""):
    with pytest.raises(InputError, match=f"is not a model that can be used.*{cause}") as raised:
        Pretrained.load(folder)
    assert "\n" not in str(raised.value)


def test_the_variable_chooses_the_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("NEWSVEC_MODEL", str(tmp_path))
    assert folder_in_use() == tmp_path
    monkeypatch.setenv("NEWSVEC_MODEL", "")
    assert folder_in_use() == SHIPPED


def test_networks_that_are_written_again_keep_the_digest(folder):
    write_networks(folder, pretrained().networks)
    assert Pretrained.load(folder).digest == pretrained().digest


@pytest.mark.parametrize("name", Networks._fields)
def test_the_digest_follows_the_networks_that_shape_a_vector(folder, name):
    network = getattr(pretrained().networks, name)
    changed = {name: network._replace(bias=network.bias + 0.01)}
    write_networks(folder, pretrained().networks._replace(**changed))
    is_kept = Pretrained.load(folder).digest == pretrained().digest
    assert is_kept == (name in ("scorer", "linker"))


def test_the_digest_follows_the_table(folder):
    codes = np.load(folder / "codes.npy")
    codes[-1, -1] ^= 1
    np.save(folder / "codes.npy", codes)
    assert Pretrained.load(folder).digest != pretrained().digest


@pytest.mark.parametrize("name", ["model.json", "lexicon.npz", "codes.npy"])
@pytest.mark.parametrize("share", [None, 0, 0.5], ids=["missing", "empty", "cut short"])
def test_a_missing_or_broken_file_is_refused(folder, name, share):
    content = (folder / name).read_bytes()
    (folder / name).unlink()
    if share is not None:
        (folder / name).write_bytes(content[: int(share * len(content))])
    assert_refused(folder)


def test_another_format_is_refused(folder):
    edit(folder, lambda described: described.update(format=99))
    assert_refused(folder, "format is 99")


@pytest.mark.parametrize(
    "change",
    [
        lambda networks: networks.pop("linker"),
        lambda networks: networks["scorer"]["inner_bias"].pop(),
        lambda networks: networks["weights"]["outer"].pop(),
        lambda networks: networks["shares"].update(bias=[float("nan")] * 3),
    ],
    ids=["a missing network", "too few biases", "too few outputs", "no number"],
)
def test_networks_that_do_not_fit_together_are_refused(folder, change):
    edit(folder, lambda described: change(described["networks"]))
    assert_refused(folder)


def test_a_table_of_other_words_is_refused(folder):
    np.save(folder / "codes.npy", np.load(folder / "codes.npy")[:1000])
    assert_refused(folder)
