"""The transformers that the static table is distilled from. All are under Apache-2.0."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from xxhash import xxh3_64_intdigest

from newsvec.models.arrays import Floats, Ints

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
TRANSLATION = "sentence-transformers/LaBSE"
PARAPHRASE = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


@dataclass(frozen=True)
class Teacher:
    """A sentence transformer. Encoding is most of training's time, so `cache` keeps its answers."""

    name: str
    cache: Path

    def pieces(self) -> list[str]:
        """Return its tokenizer's vocabulary, commonest first."""
        from tokenizers import Tokenizer

        rows: dict[str, int] = Tokenizer.from_pretrained(self.name).get_vocab()
        return sorted(rows, key=rows.__getitem__)

    def encode(self, texts: Sequence[str]) -> Floats:
        """Return a float16 unit vector for each text."""
        file = self.cache / f"{self.name.rpartition('/')[2]}.npz"
        wanted = _hashes(texts)
        known = dict(np.load(file)) if file.exists() else {}
        missing = np.flatnonzero(~np.isin(wanted, known.get("hashes", []))).tolist()
        if missing:
            new = {"hashes": wanted[missing], "vectors": self._run([texts[i] for i in missing])}
            known = {name: np.concatenate([known.get(name, a[:0]), a]) for name, a in new.items()}
            self.cache.mkdir(parents=True, exist_ok=True)
            np.savez(file, hashes=known["hashes"], vectors=known["vectors"])
        order = np.argsort(known["hashes"])
        return np.asarray(known["vectors"][order[np.searchsorted(known["hashes"][order], wanted)]])

    def _run(self, texts: list[str]) -> Floats:
        from sentence_transformers import SentenceTransformer

        model = SentenceTransformer(self.name, model_kwargs={"dtype": torch.bfloat16})
        return np.asarray(model.encode(texts, batch_size=128, normalize_embeddings=True), "f2")


def _hashes(texts: Sequence[str]) -> Ints:
    return np.fromiter(map(xxh3_64_intdigest, map(str.encode, texts)), np.uint64, len(texts))
