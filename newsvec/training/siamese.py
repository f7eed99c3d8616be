"""Fits the networks that shape a vector, so that cosines rank the pairs of one story first.

Both articles of a pair go through the same networks. GloVe's vectors depend on the term weights
too, but are held as they were in a replay. So each round replays with the weights of the one
before, and the last fits only the head, to the GloVe vectors that it will really get.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize, pad

from newsvec.models import verbatim
from newsvec.models.arrays import Ints
from newsvec.models.gist import space
from newsvec.models.gist.glove import leading_terms
from newsvec.models.model import MOST_SHARES, substance
from newsvec.models.pretrained import Pretrained
from newsvec.models.static import WIDTH
from newsvec.models.verbatim import PLACES_A_TERM, TERM_MEASURES, WORDS_WIDTH
from newsvec.training.layers import Trainable
from newsvec.training.streams import UNSCORED, LabelledStream, Learned

_BATCH_ARTICLES = 750
_ROUNDS = ((0.25, 0.02), (0.25, 0.01), (0.2, 0.005), (0.3, 0.02))  # shares of the steps, and rates
_PENALTY = 1e-3
_VERBATIM_WEIGHT = 0.25  # of its loss beside the whole vector's, so that it stays of use alone
_ENOUGH_PAIRS = 150  # a batch with fewer true pairs counts for less, or they are learned by heart
_SOFTNESS = 0.065

_FIELD_GUESSES = {
    "only_slug": -0.6, "only_text": -0.3, "text_rank": -0.3, "headline_and_text": 0.3,
    "listed_and_prose": 0.5, "only_place": -0.5, "rarity_beside_lists": -0.4, "list_rank": -0.9,
    "theme": -0.7, "theme_rank": -0.3, "foreign_and_short": -1,
}  # fmt: skip
_WORDS_GUESS = _FIELD_GUESSES | {
    "only_listed": 0.3,
    "phrase": -1.2,
    "salience": 1,
    "rarity": 0.7,
    "originality": 1,
}
_MEANING_GUESS = _FIELD_GUESSES | {"only_listed": -0.3, "theme": -1.7, "originality": 1}
_SHARES_GUESSES: list[dict[str, float]] = [
    {"": 1, "length": -6, "boilerplate": 4},
    {"": -1, "context": 2, "listed": -0.5},
    {},
]


@dataclass(frozen=True)
class Trace:
    """What the networks were given for a stream's n scored articles, in one replay.

    Attributes:
        sizes: How many entries each article has. Up to `shares`, a row is an entry.
        places: Where in the words part the entry falls, and `signs` with what sign.
        pieces: Its rows of the static table, and `shares` their parts in its meaning.
        contexts: With `context_measures` and `sif`, the articles' `Contexts`.
    """

    stories: Tensor
    days: Tensor
    stream_sizes: Tensor
    sizes: Tensor
    measures: Tensor
    discounts: Tensor
    places: Tensor
    signs: Tensor
    pieces: Tensor
    shares: Tensor
    contexts: Tensor
    context_measures: Tensor
    sif: Tensor

    @classmethod
    def of(cls, stream: LabelledStream, pretrained: Pretrained) -> Self:
        slots = [_traced(s) for s in stream.replay(pretrained) if (s.stories != UNSCORED).any()]
        return cls(*(torch.from_numpy(np.concatenate(part)) for part in zip(*slots, strict=True)))

    def draw(self, rng: np.random.Generator) -> Tensor:
        """Return the rows of some articles of one day, or of a few small days."""
        days = rng.permutation(np.unique(self.days))
        rows = np.concatenate([rng.permutation(np.flatnonzero(self.days == day)) for day in days])
        return torch.from_numpy(rows[:_BATCH_ARTICLES])


def _traced(learned: Learned) -> tuple[np.ndarray, ...]:
    model, terms, scored = learned.model, learned.features.terms, learned.stories != UNSCORED
    weights = model.verbatim.weigh(terms, model.pretrained)
    own = space.folded(verbatim.embed(terms, weights, model.pretrained))
    leading = leading_terms(terms, weights, model.pretrained.table)
    rows, scales, context_measures, sif = model.gist.contexts(terms, weights, leading, own)
    contexts = model.gist.vocabulary.directions[rows] * scales[..., None]
    kept = scored[terms.owners]
    return (
        learned.stories[scored],
        np.full(scored.sum(), learned.slot.time.toordinal()),
        np.full(scored.sum(), model.gist.stream_size, np.float32),
        np.diff(terms.starts)[scored],
        weights.measures[kept],
        verbatim.discounts(weights.measures[kept]),
        *verbatim.hashed_places(terms.entries.keys[kept]),
        terms.entries.pieces[kept],
        verbatim.piece_shares(terms.entries)[kept],
        *(part[scored] for part in (contexts, context_measures, sif)),
    )


class Embedder(torch.nn.Module):
    """`Model.embed` in torch. A test holds the two to the same vectors."""

    def __init__(self, pretrained: Pretrained) -> None:
        super().__init__()
        listed = TERM_MEASURES[TERM_MEASURES.index("originality") :]
        self.weights = Trainable(TERM_MEASURES, [_WORDS_GUESS, _MEANING_GUESS], 12, listed)
        measures = [*space.CONTEXT_MEASURES, *(TERM_MEASURES[at] for at in space.BORROWED)]
        self.attention = Trainable(measures, [{"": -2, "agreement": 4, "strength": 1}], 12)
        measures = [*verbatim.ARTICLE_MEASURES, *space.ARTICLE_MEASURES]
        self.shares = Trainable(measures, _SHARES_GUESSES, 12, ["listed"])
        rows = np.arange(len(pretrained.table.codes), dtype=np.int32)[:, None]
        table = pretrained.table.pool(np.arange(len(rows) + 1), rows, np.ones(rows.shape))
        self._table, self._pretrained = torch.from_numpy(table), pretrained

    def pretrained(self) -> Pretrained:
        """Return the model with the networks as they are now."""
        served = {name: net.served() for name, net in self.named_children()}  # type: ignore[operator]
        return replace(self._pretrained, networks=self._pretrained.networks._replace(**served))

    def forward(self, trace: Trace, rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the verbatim and gist parts of some articles, and their own shares."""
        words, meaning, said = self._verbatim(trace, rows)
        wrapped = pad(words, (0, -WORDS_WIDTH % WIDTH)).view(len(rows), -1, WIDTH).sum(dim=1)
        gist, context = self._gist(trace, rows, normalize(meaning + wrapped))
        logits = self.shares(torch.cat([said, context], dim=1))
        own, in_gist, in_words = (torch.tensor(MOST_SHARES) * logits.sigmoid()).split(1, dim=1)
        own = 1 - (1 - own) * torch.from_numpy(substance(trace.sizes[rows].numpy()))[:, None]
        both = normalize(torch.cat([words * in_words.sqrt(), meaning * (1 - in_words).sqrt()], 1))
        return both * ((1 - own) * (1 - in_gist)).sqrt(), gist * ((1 - own) * in_gist).sqrt(), own

    def _verbatim(self, trace: Trace, rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        sizes = trace.sizes[rows]
        owners, starts = torch.repeat_interleave(sizes), sizes.cumsum(0) - sizes
        firsts = (trace.sizes.cumsum(0) - trace.sizes)[rows]
        entries = torch.arange(len(owners)) + (firsts - starts)[owners]
        measures = trace.measures[entries]
        weights = self.weights(measures).exp() * trace.discounts[entries]
        in_words, in_meaning = weights.split(1, dim=1)
        places = (trace.places[entries] + owners[:, None] * WORDS_WIDTH).ravel()
        values = (trace.signs[entries] * in_words).view(len(entries) * PLACES_A_TERM)
        words = torch.zeros(len(rows) * WORDS_WIDTH).index_add(0, places, values)
        meaning = embedding_bag(
            trace.pieces[entries].long().ravel(), self._table, 2 * starts, mode="sum",
            per_sample_weights=(trace.shares[entries] * in_meaning).ravel(),
        )  # fmt: skip
        of = dict(zip(TERM_MEASURES, measures.T, strict=True))
        listed = 4 * (of["only_listed"] + of["listed_and_prose"])
        kinds = [torch.ones(len(entries)), 1 - of["originality"].exp(), of["novelty"]]
        squares = in_words**2 * torch.stack([*kinds, of["translated"], listed], dim=1)
        sums = torch.full((len(rows), 5), 1e-6).index_add(0, owners, squares)
        length = (sums[:, :1] + meaning.square().sum(dim=1, keepdim=True) + 1e-6).sqrt()
        said = [
            length / (length + 3),
            sums[:, :1] / length**2,
            (sums[:, 1:] / sums[:, :1]).clip(0, 1),
        ]
        return words.view(len(rows), -1) / length, meaning / length, torch.cat(said, dim=1)

    def _gist(self, trace: Trace, rows: Tensor, own: Tensor) -> tuple[Tensor, Tensor]:
        vectors, measures = trace.contexts[rows], trace.context_measures[rows]
        weights = (
            self.attention(measures)[..., 0].clamp(max=8).exp() * measures[..., space.EVIDENCE]
        )
        pooled = own + (weights[:, None] @ vectors)[:, 0]
        plain = own / 100 + (trace.sif[rows][:, None] @ vectors)[:, 0]
        sif = normalize(plain.view(len(rows), -1, space.SIF_WIDTH).sum(dim=1))
        total, length = weights.sum(dim=1), (pooled.square().sum(dim=1) + 1e-12).sqrt()
        context = [
            total / (total + 3),
            (weights * measures[..., space.SUPPORT]).sum(dim=1) / (total + 1),
            length / (total + 1),
            (pooled * own).sum(dim=1) / length,
            trace.stream_sizes[rows],
        ]
        parts = [sif * space.SIF_SHARE**0.5, normalize(pooled) * (1 - space.SIF_SHARE) ** 0.5]
        return torch.cat(parts, dim=1), torch.stack(context, dim=1)


def fit_vectors(
    pretrained: Pretrained,
    streams: Sequence[LabelledStream],
    steps: int,
    say: Callable[[str], None],
) -> Pretrained:
    """Return the model with new `weights`, `attention` and `shares` networks."""
    embedder, rng = Embedder(pretrained), np.random.default_rng(0)
    for number, (share, rate) in enumerate(_ROUNDS, 1):
        say(f"Fitting the vectors, round {number} of {len(_ROUNDS)}")
        embedder.weights.requires_grad_(number < len(_ROUNDS))
        traces = [Trace.of(stream, embedder.pretrained()) for stream in streams]
        _descend(embedder, traces, round(share * steps), rate, rng)
    return embedder.pretrained()


def _descend(
    embedder: Embedder, traces: Sequence[Trace], steps: int, rate: float, rng: np.random.Generator
) -> None:
    optimiser = torch.optim.Adam(embedder.parameters(), betas=(0.9, 0.99))
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = rate * min((step + 1) / 20, 1.02 - step / steps)
        trace = traces[step % len(traces)]
        rows = trace.draw(rng)
        same = trace.stories[rows, None] == trace.stories[rows]
        if not same.triu(1).any():
            continue
        said, gist, own = embedder(trace, rows)
        noise = torch.from_numpy(rng.standard_normal((len(rows), WORDS_WIDTH), np.float32))
        said = said + pad(noise * (own / WORDS_WIDTH).sqrt(), (0, WIDTH))
        products, lengths = said @ said.T, said.norm(dim=1)
        loss = _ranking_loss(products + gist @ gist.T, same)
        loss += _VERBATIM_WEIGHT * _ranking_loss(products / lengths / lengths[:, None], same)
        loss *= min(int(same.triu(1).sum()) / _ENOUGH_PAIRS, 1)
        networks = (embedder.weights, embedder.attention, embedder.shares)
        optimiser.zero_grad()
        torch.autograd.backward(loss + _PENALTY * sum(net.penalty() for net in networks))
        optimiser.step()


def _ranking_loss(cosines: Tensor, same: Tensor) -> Tensor:
    """Return one minus a smooth average precision (Brown et al., 2020) of the pairs."""
    true = cosines[same.triu(1)]
    with torch.no_grad():  # only the hardest false pairs matter
        rest = cosines.masked_fill(same | torch.ones_like(same).tril(), -1).ravel()
        sample = rest[::7].topk(min(max(len(true), 250), len(rest) // 30 + 1)).values
    false = cosines.ravel()[(rest > sample[-1]).nonzero()[:, 0]]
    levels = true.sort().values[_spread(len(true))][:, None]
    softness = _SOFTNESS * true.mean().clamp(min=0.05)
    right = ((true - levels) / softness).sigmoid().sum(dim=1) + 0.5
    wrong = ((false - levels) / softness).sigmoid().sum(dim=1)
    return 1 - (right / (right + wrong)).mean()


def _spread(count: int) -> Ints:
    return np.linspace(0, count - 1, min(count, 64)).astype(np.int64)
