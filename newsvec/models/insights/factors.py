"""A topic model's state, apart from the model, so that reading it does not load gensim."""

import msgspec
import numpy as np


class Factors(msgspec.Struct):
    """How much each factor makes of each term: `weights` is (factors, len(terms))."""

    terms: list[str]
    weights: np.ndarray
