"""WordLlama's static token embeddings (MIT licence), read from its installed package."""

from functools import cache
from importlib.metadata import distribution

import numpy as np
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from newsvec.models.arrays import Floats

WIDTH = 256


@cache
def piece_vectors() -> Floats:
    """Return the vector of each subword piece: float32, (32000, WIDTH)."""
    weights = load_file(_packaged("weights/l2_supercat_256.safetensors"))
    return weights["embedding.weight"].astype(np.float32)


def pieces_of(word: str) -> list[int]:
    """Return the rows of `piece_vectors` that spell `word`."""
    return [token.id for token in _tokenizer().model.tokenize("\u2581" + word)]


@cache
def _tokenizer() -> Tokenizer:
    return Tokenizer.from_file(_packaged("tokenizers/l2_supercat_tokenizer_config.json"))


def _packaged(name: str) -> str:
    # Importing wordllama would configure logging, and its loader may go to the network.
    return str(distribution("wordllama").locate_file(f"wordllama/{name}"))
