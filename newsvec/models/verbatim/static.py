"""WordLlama's static token embeddings (MIT licence), read from its installed package."""

from functools import cache
from importlib.metadata import distribution

import numpy as np
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from newsvec.models.arrays import Floats, Ints, kernel

WIDTH = 256
NO_PIECE = 0  # the unknown token, which spells nothing


@cache
def piece_vectors() -> Floats:
    """Return the vector of each subword piece: float32, (32000, WIDTH)."""
    weights = load_file(_packaged("weights/l2_supercat_256.safetensors"))
    table = weights["embedding.weight"].astype(np.float32)
    table[NO_PIECE] = 0
    return table


def pieces_of(word: str) -> list[int]:
    """Return the rows of `piece_vectors` that spell `word`."""
    return [token.id for token in _tokenizer().model.tokenize("\u2581" + word)]


def word_lengths(pieces: Ints) -> Floats:
    """Return the length of each word's vector, given its pieces: (words, any number).

    The table was trained so that a word is as long as it matters to a sentence: about 2 for
    "the", 5 for "says", 15 for "police" and 23 for "Baltimore".
    """
    return _word_lengths(pieces, piece_vectors())


def pool(starts: Ints, pieces: Ints, weights: Floats) -> Floats:
    """Return the weighted sum of the words from each of `starts` to the next: (n, WIDTH)."""
    return _pool(starts, pieces, weights.astype(np.float32), piece_vectors())


@kernel
def _word_lengths(pieces: Ints, table: Floats) -> Floats:
    lengths = np.empty(len(pieces), np.float32)
    total = np.empty(WIDTH, np.float32)
    for word in range(len(pieces)):
        total[:] = 0
        _add_word(pieces[word], np.float32(1), table, total)
        squares = np.float32(0)
        for at in range(WIDTH):
            squares += total[at] * total[at]
        lengths[word] = np.sqrt(squares)
    return lengths


@kernel
def _pool(starts: Ints, pieces: Ints, weights: Floats, table: Floats) -> Floats:
    sums = np.zeros((len(starts) - 1, WIDTH), np.float32)
    for row in range(len(sums)):
        for word in range(starts[row], starts[row + 1]):
            _add_word(pieces[word], weights[word], table, sums[row])
    return sums


@kernel
def _add_word(pieces: Ints, weight: np.float32, table: Floats, total: Floats) -> None:
    for piece in pieces:
        if piece == NO_PIECE:
            break
        for at in range(WIDTH):
            total[at] += weight * table[piece, at]


@cache
def _tokenizer() -> Tokenizer:
    return Tokenizer.from_file(_packaged("tokenizers/l2_supercat_tokenizer_config.json"))


def _packaged(name: str) -> str:
    # Importing wordllama would configure logging, and its loader may go to the network.
    return str(distribution("wordllama").locate_file(f"wordllama/{name}"))
