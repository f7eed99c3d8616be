"""The learner's training statistics. Quick commands read it, so it loads nothing heavy."""

import msgspec


class GistReport(msgspec.Struct, kw_only=True):
    """How learning is going.

    Attributes:
        period: The current period's label. None before the first slot.
        loss: GloVe's mean loss on the cells last trained.
        drift: The median cosine of probe articles' gists with their own of about a week ago, so 1
            is a space that stood still. None on the first day.
    """

    period: str | None
    loss: float
    vocabulary: int
    cells: int
    drift: float | None
