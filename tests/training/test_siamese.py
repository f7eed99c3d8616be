import numpy as np
import pytest
import torch
from sklearn.metrics import average_precision_score

from newsvec.models import model, trainer
from newsvec.models.arrays import unit_rows
from newsvec.models.pretrained import pretrained
from newsvec.training.siamese import Embedder, Trace, fit_vectors
from newsvec.training.streams import UNSCORED, LabelledStream

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def stream(labelled):
    return LabelledStream.read(*labelled)


def served(stream, start):
    """Return the vectors that `Model.embed` gives the scored articles, and their stories."""
    parts = [
        (each.model.embed(each.features).vectors.astype(np.float32), each.stories)
        for each in stream.replay(start)
    ]
    vectors, stories = map(np.concatenate, zip(*parts, strict=True))
    return vectors[stories != UNSCORED], stories[stories != UNSCORED]


def test_torch_gives_the_vectors_that_are_served(stream, monkeypatch):
    embedder, random, own_lengths = Embedder(pretrained()), torch.Generator().manual_seed(0), []
    with torch.no_grad():
        for name, parameter in embedder.named_parameters():  # so that every input and unit counts
            if not name.endswith("inner"):
                parameter += 0.15 * torch.randn(parameter.shape, generator=random)
        trace = Trace.of(stream, embedder.pretrained())
        rows = torch.randperm(len(trace.stories), generator=random)
        said, gist, own = (part.numpy() for part in embedder(trace, rows))

    # An article's own direction is noise, which training draws afresh. Only its length is compared.
    monkeypatch.setattr(model, "_add_own_directions", lambda *given: own_lengths.append(given[3]))
    monkeypatch.setattr(trainer, "PROBES_A_DAY", 0)
    vectors, _ = served(stream, embedder.pretrained())
    scored = [each.id in stream.stories for slot in stream.slots for each in slot.articles]
    for part, expected in (("verbatim", said), ("gist", gist)):
        found = vectors[rows, slice(*model.PARTS[part])]
        assert np.abs(unit_rows(found) - unit_rows(expected)).max() < 5e-4
        # Only torch allows for what hashing does to the length of the words.
        assert (found**2).sum(1) == pytest.approx((expected**2).sum(1) / (1 - own[:, 0]), abs=0.05)
    assert np.concatenate(own_lengths)[scored][rows] ** 2 == pytest.approx(own[:, 0], abs=1e-4)


def test_fitting_ranks_the_pairs_of_a_story_higher_and_is_repeatable(stream):
    def pr_auc(start):
        vectors, stories = served(stream, start)
        pairs = np.triu_indices(len(stories), 1)
        same = stories[:, None] == stories
        return average_precision_score(same[pairs], (vectors @ vectors.T)[pairs])

    fitted, again = (fit_vectors(pretrained(), [stream], 40, lambda _: None) for _ in range(2))
    assert 1 - pr_auc(fitted) < 0.8 * (1 - pr_auc(Embedder(pretrained()).pretrained()))
    np.testing.assert_equal(fitted.networks, again.networks)
