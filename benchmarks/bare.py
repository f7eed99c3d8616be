"""The fastest pipeline that a user could build instead: Polars, a static embedding and USearch.

It takes GKG zips to vectors and each article's 25 nearest neighbours. It learns nothing, forms no
stories and, unless it is making the index of the history, saves nothing.

python -m benchmarks.bare FEED INDEX [--save]
"""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import distribution
from itertools import chain
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import polars as pl
from safetensors.numpy import load_file
from scipy.sparse import csr_array
from tokenizers import Tokenizer
from usearch.index import Index

NEIGHBOURS = 25
_PLACES, _PERSONS, _ORGANIZATIONS, _EXTRAS = 9, 11, 13, 26


def texts_of(path: Path) -> list[str]:
    """Return each row's headline and first ten entities. No other column is decoded."""
    with ZipFile(path) as archive:
        data = archive.read(archive.namelist()[0])
    rows = pl.read_csv(
        data,
        separator="\t",
        has_header=False,
        quote_char=None,
        columns=[_PLACES, _PERSONS, _ORGANIZATIONS, _EXTRAS],
        infer_schema=False,
        encoding="utf8-lossy",
    ).fill_null("")
    rows.columns = ["places", "persons", "organizations", "extras"]
    places = pl.col("places").str.replace_all(r"\d#([^#,]*)[^;]*", "$1")
    names = pl.concat_str("persons", "organizations", places, separator=";").str.split(";")
    title = pl.col("extras").str.extract("<PAGE_TITLE>(.*?)</PAGE_TITLE>").fill_null("")
    return rows.select(title + ". " + names.list.head(10).list.join(", ")).to_series().to_list()


def static_encoder() -> Callable[[list[str]], np.ndarray]:
    """Load WordLlama's table of 256 dimensions. A sparse product pools faster than its own code."""
    folder = Path(str(distribution("wordllama").locate_file("wordllama")))
    tokenizer = Tokenizer.from_file(str(folder / "tokenizers/l2_supercat_tokenizer_config.json"))
    [table] = load_file(folder / "weights/l2_supercat_256.safetensors").values()
    table = table.astype(np.float32)

    def encode(texts: list[str]) -> np.ndarray:
        tokens = [each.ids for each in tokenizer.encode_batch_fast(texts, add_special_tokens=False)]
        ids = np.fromiter(chain.from_iterable(tokens), np.int32)
        starts = np.cumsum([0, *map(len, tokens)])
        counts = csr_array((np.ones(len(ids), np.float32), ids, starts), (len(texts), len(table)))
        sums = counts @ table
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)

    return encode


def run(feed: Path, saved: Path, *, save: bool) -> None:
    """Add each slot to the index, and search it. A thread reads and embeds ahead of that."""
    encode, index = static_encoder(), Index(ndim=256, dtype="i8")
    with ThreadPoolExecutor(1) as pool:
        slots = pool.map(lambda path: encode(texts_of(path)), sorted(feed.glob("*.gkg.csv.zip")))
        if not save:
            index.load(saved)
        for vectors in slots:
            index.add(len(index) + np.arange(len(vectors)), vectors)
            if not save:
                index.search(vectors, NEIGHBOURS + 1)  # the nearest is the article itself
    if save:
        index.save(saved)


if __name__ == "__main__":
    run(Path(sys.argv[1]), Path(sys.argv[2]), save="--save" in sys.argv)
