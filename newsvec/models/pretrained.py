"""The pretrained model: a folder of arrays and JSON that holds every fitted number.

| File | Holds |
|---|---|
| `model.json` | The format's version, and the networks |
| `lexicon.npz` | The alphabet, the words, their translations and priors, and the codebooks |
| `codes.npy` | The static table |
"""

import json
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple, Self
from zipfile import BadZipFile

import numpy as np
from xxhash import xxh3_64

from newsvec.errors import InputError
from newsvec.models.arrays import Floats, Ints
from newsvec.models.features.lexicon import SALIENCE, Lexicon
from newsvec.models.network import Network
from newsvec.models.static import SUBVECTOR, WIDTH, StaticTable

FORMAT = 1
"""It also stands for the code that reads a folder: raise it when a vector changes its meaning."""

SHIPPED = Path(__file__).parent / "shipped"
TABLE_FILES = ("lexicon.npz", "codes.npy")
_PRIOR_STEPS = np.array([64, 255, 255, 255], np.float32)  # each prior is stored in a byte


class Networks(NamedTuple):
    """The networks, in the order in which an article meets them.

    Attributes:
        weights: A term's weight in the words and in the meaning.
        attention: The Siamese head's weight for each of an article's GloVe vectors.
        shares: The Siamese head's share for each part of the vector.
        scorer: The log odds that two articles report one event.
        linker: The log odds that two groups of articles are one story.
    """

    weights: Network
    attention: Network
    shares: Network
    scorer: Network
    linker: Network


@dataclass(frozen=True)
class Pretrained:
    """A model folder, loaded.

    Attributes:
        digest: Six hex digits, of all that shapes a vector. They begin the name of a space.
    """

    lexicon: Lexicon
    table: StaticTable
    networks: Networks
    digest: str

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read a folder.

        Raises:
            InputError: It is no model folder, or one of another format.
        """
        try:
            described = json.loads((folder / "model.json").read_bytes())
            if described["format"] != FORMAT:
                raise ValueError(f"its format is {described['format']}, not {FORMAT}")
            networks = Networks(**{n: _network(a) for n, a in described["networks"].items()})
            lexicon, table = read_table(folder)
        except (OSError, EOFError, ValueError, KeyError, TypeError, BadZipFile) as error:
            raise InputError(f"{folder} is not a model that can be used: {error}.") from error
        digest = xxh3_64(seed=FORMAT)
        for part in (lexicon, table, networks.weights, networks.attention, networks.shares):
            for array in part:
                digest.update(array.data)
        return cls(lexicon, table, networks, digest.hexdigest()[:6])


@cache
def pretrained() -> Pretrained:
    """Return the model in use."""
    return Pretrained.load(folder_in_use())


def folder_in_use() -> Path:
    """Return the folder that `NEWSVEC_MODEL` names, or else the shipped one."""
    return Path(os.environ.get("NEWSVEC_MODEL") or SHIPPED)


def read_table(folder: Path) -> tuple[Lexicon, StaticTable]:
    """Read a folder's lexicon and static table. Processes share the memory of the codes."""
    with np.load(folder / "lexicon.npz") as stored:
        priors = stored["priors"] / _PRIOR_STEPS
        words = stored["words"].tobytes().decode()
        lexicon = Lexicon.of(stored["alphabet"], words, stored["translations"], priors)
        codes = np.asarray(np.load(folder / "codes.npy", mmap_mode="r"))
        if codes.shape != (len(priors), WIDTH // SUBVECTOR):
            raise ValueError("its table is of other words than its lexicon")
        return lexicon, StaticTable(codes, stored["codebooks"], priors[:, SALIENCE].copy())


def write_table(folder: Path, words: str, lexicon: Lexicon, codes: Ints, codebooks: Floats) -> None:
    """Write a lexicon, which was made of `words`, and its static table."""
    np.save(folder / "codes.npy", codes)
    np.savez_compressed(
        folder / "lexicon.npz",
        alphabet=lexicon.alphabet,
        words=np.frombuffer(words.encode(), np.uint8),
        translations=lexicon.translations,
        priors=np.rint(lexicon.priors * _PRIOR_STEPS).clip(0, 255).astype(np.uint8),
        codebooks=codebooks,
    )


def write_networks(folder: Path, networks: Networks) -> None:
    """Write a folder's networks."""
    described = {
        name: {part: a.astype(float).round(5).tolist() for part, a in network._asdict().items()}
        for name, network in networks._asdict().items()
    }
    (folder / "model.json").write_text(json.dumps({"format": FORMAT, "networks": described}) + "\n")


def _network(arrays: dict[str, list[float]]) -> Network:
    """Compiled code would read past the end of arrays that do not fit together."""
    network = Network(**{name: np.array(values, np.float32) for name, values in arrays.items()})
    (outputs, inputs), units = network.linear.shape, len(network.inner)
    shapes = [(outputs,), (outputs, inputs), (units, inputs), (units,), (outputs, units)]
    if [a.shape for a in network] != shapes or not all(np.isfinite(a).all() for a in network):
        raise ValueError("one of its networks is damaged")
    return network
