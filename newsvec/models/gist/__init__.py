"""The gist route: GloVe over entities and themes, SIF, and the Siamese head."""

from importlib.util import find_spec


def can_train() -> bool:
    """Say whether torch, which trains the Siamese head, is installed. It is not imported."""
    return find_spec("torch") is not None
