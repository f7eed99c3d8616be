"""The peers: transformers over an article's headline, first ten entities and lead text."""

import time
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from newsvec.models.arrays import Floats
from newsvec.models.article import Article

Encoder = Callable[[list[str]], Floats]

MINILM = "all-MiniLM-L6-v2"

_BATCH = 32  # sentence-transformers' default


def entities(article: Article) -> list[str]:
    """Return an article's persons, organisations and places, the last without their regions."""
    places = [location.partition(",")[0] for location in article.locations]
    return [*article.persons, *article.organizations, *places]


def texts_of(articles: Sequence[Article]) -> list[str]:
    """Return what a transformer reads of each article."""
    parts = ((a.title, ", ".join(entities(a)[:10]), a.text[:300]) for a in articles)
    return [". ".join(filter(None, each)) for each in parts]


@cache
def on_torch(name: str = MINILM) -> Encoder:
    """Load a model as most people run it: sentence-transformers, with its defaults."""
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(f"sentence-transformers/{name}", device="cpu")
    return lambda texts: np.asarray(model.encode(texts, normalize_embeddings=True))


def on_onnx() -> Encoder:
    """Load MiniLM, in float32, on ONNX Runtime. Texts are batched by length here too."""
    from huggingface_hub import hf_hub_download
    from onnxruntime import InferenceSession
    from tokenizers import Tokenizer

    session = InferenceSession(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    tokenizer = Tokenizer.from_file(hf_hub_download("Xenova/all-MiniLM-L6-v2", "tokenizer.json"))
    tokenizer.enable_padding()

    def encode(texts: list[str]) -> Floats:
        order = np.argsort([len(text) for text in texts])
        sums = np.empty((len(texts), 384), np.float32)
        for start in range(0, len(texts), _BATCH):
            rows = order[start : start + _BATCH]
            encoded = tokenizer.encode_batch([texts[row] for row in rows])
            ids = np.array([each.ids for each in encoded])
            mask = np.array([each.attention_mask for each in encoded])
            inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
            sums[rows] = (session.run(None, inputs)[0] * mask[..., None]).sum(axis=1)
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)

    return encode


def articles_a_second(encode: Encoder, articles: Sequence[Article]) -> float:
    """Time the encoding alone: the model is loaded and warm, and the texts are ready."""
    texts = texts_of(articles)
    encode(texts[: 2 * _BATCH])
    began = time.perf_counter()
    encode(texts)
    return len(texts) / (time.perf_counter() - began)
