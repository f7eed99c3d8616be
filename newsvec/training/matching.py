"""Fits the pair scorer and the story linker, on what the matcher itself meets in a replay.

Each round replays the streams with the networks of the round before, and adds the pairs and the
possible merges that came up to those of earlier rounds (DAgger; Ross, Gordon and Bagnell, 2011).
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from newsvec.models.arrays import Floats, Ints
from newsvec.models.features.terms import Features
from newsvec.models.matching import linking
from newsvec.models.matching.clustering import GROUP_MEASURES, Edges
from newsvec.models.matching.density import Density
from newsvec.models.matching.matcher import WindowMatcher
from newsvec.models.matching.pairs import Pairs
from newsvec.models.matching.scorer import PAIR_MEASURES
from newsvec.models.model import Embedding
from newsvec.models.pretrained import Networks, Pretrained
from newsvec.settings import PipelineSettings
from newsvec.training.layers import Trainable
from newsvec.training.streams import UNSCORED, LabelledStream

_ROUNDS = 3
_STEPS = 1500
_BATCH = 4096
_PENALTIES = (3e-5, 3e-4)  # of the scorer, and of the linker, whose mistakes compound

_SCORER_GUESS = {"": -6, "cosine": 12, "hours": -0.5, "other_places": -1, "swapped_countries": -6}
_LINKER_GUESS = {"": -1.5, "mean_score": 3, "coverage": 2, "other_names": -4}


class Examples(NamedTuple):
    """Inputs of a network, the share of true pairs in each, and how much each counts."""

    measures: Floats
    truths: Floats
    weights: Floats


class Embedded(NamedTuple):
    """A slot as the matcher gets it, with the labelled story of each article."""

    features: Features
    embedding: Embedding
    time: datetime
    stories: Ints


class _Listener(WindowMatcher):
    """A matcher that notes what its networks are asked about labelled articles."""

    def __init__(self, networks: Networks) -> None:
        super().__init__(PipelineSettings.window_hours, 1, 1, networks)
        self.pairs: list[Examples] = []
        self.merges: list[Examples] = []
        self._labels = np.zeros(0, np.int64)
        self._members: dict[int, Counter[int]] = defaultdict(Counter)
        self._merges: dict[str, str] = {}
        self._groups: list[Counter[int]] = []

    def take(self, slot: Embedded) -> None:
        self._labels = np.concatenate([self._labels, slot.stories])
        outcome = self.add(slot.features, slot.embedding, slot.time)
        for story in outcome.stories:
            part, before = int(story.id, 16), self._merges.pop(story.id, None)
            if story.merged_into:
                self._merges[story.id] = story.merged_into
                self._members[int(story.merged_into, 16)] += self._members[part]
            elif before:
                self._members[int(before, 16)] -= self._members[part]
        for joined, label in zip(outcome.segment.rows.stories.tolist(), slot.stories, strict=True):
            if label != UNSCORED:
                self._members[joined][label] += 1

    def cluster(self, graph: linking.Graph, density: Density) -> Ints:
        labels = self._labels[-len(graph.follows) :].tolist()
        self._groups = [Counter([label] * (label != UNSCORED)) for label in labels]
        self._groups += [self._members[story.id] for story in graph.stories]
        return super().cluster(graph, density)

    def _linkage(self, measures: Floats, edges: Edges, homes: Ints) -> Floats:
        """A merge counts by how many articles' B³ it would change."""
        groups: dict[int, Counter[int]] = defaultdict(Counter)
        for home, labels in zip(homes.tolist(), self._groups, strict=True):
            if labels:
                groups[home].update(labels)
        known = []
        for edge, ends in enumerate(zip(edges.one.tolist(), edges.other.tolist(), strict=True)):
            if ends[0] in groups and ends[1] in groups:
                small, large = sorted((groups[end] for end in ends), key=Counter.total)
                true = sum(count * large[label] for label, count in small.items())
                known.append((edge, true / small.total() / large.total(), small.total() ** 0.5))
        if known:
            rows, truths, weights = map(np.array, zip(*known, strict=True))
            self.merges.append(Examples(measures[rows], truths, weights))
        return super()._linkage(measures, edges, homes)

    def rescore(self, pairs: Pairs, measures: Floats) -> Floats:
        """A pair counts for less the more its article has, so that large events do not rule."""
        ours, theirs = self._labels[self.window.numbers(np.stack([pairs.query, pairs.other]))]
        known = (ours != UNSCORED) & (theirs != UNSCORED) & ~pairs.reprint
        weights = np.bincount(pairs.query[known])[pairs.query[known]] ** -0.5
        unlinked = measures[known]
        unlinked[:, -2:] = 0
        for inputs in (measures[known], unlinked):
            self.pairs.append(Examples(inputs, (ours == theirs)[known], weights))
        return super().rescore(pairs, measures)


def embedded(stream: LabelledStream, pretrained: Pretrained) -> list[Embedded]:
    """Embed each slot of a stream as it arrives."""
    return [
        Embedded(each.features, each.model.embed(each.features), each.slot.time, each.stories)
        for each in stream.replay(pretrained)
    ]


def fit_matching(
    pretrained: Pretrained, streams: Sequence[Sequence[Embedded]], say: Callable[[str], None]
) -> Pretrained:
    """Return the model with new `scorer` and `linker` networks."""
    scorer = Trainable(PAIR_MEASURES, [_SCORER_GUESS], 40, ["hours", "swapped_countries"])
    linker = Trainable(GROUP_MEASURES, [_LINKER_GUESS], 16, ["hours", "other_names"])
    merges: list[list[Examples]] = [[] for _ in streams]
    networks = pretrained.networks._replace(scorer=scorer.served(), linker=linker.served())
    for number in range(1, _ROUNDS + 1):
        say(f"Fitting the scorer and the linker, round {number} of {_ROUNDS}")
        pairs = []
        for slots, earlier in zip(streams, merges, strict=True):
            listener = _Listener(networks)
            for slot in slots:
                listener.take(slot)
            pairs.append(listener.pairs)
            earlier += listener.merges * (number > 1)  # the guessed scores were on another scale
        _fit(scorer, pairs, _PENALTIES[0])
        _fit(linker, merges, _PENALTIES[1])
        networks = networks._replace(scorer=scorer.served(), linker=linker.served())
    return replace(pretrained, networks=networks)


def _fit(network: Trainable, streams: Sequence[Sequence[Examples]], penalty: float) -> None:
    """Minimise log loss. A stream counts as the square root of its examples' weight."""
    joined = [Examples(*map(np.concatenate, zip(*each, strict=True))) for each in streams if each]
    if not joined:
        return
    weights = np.concatenate([each.weights / (each.weights.sum() + 1) ** 0.5 for each in joined])
    measures = torch.from_numpy(np.concatenate([each.measures for each in joined]))
    truths = torch.tensor(np.concatenate([each.truths for each in joined]), dtype=torch.float32)
    draws = np.random.default_rng(0).choice(
        len(weights), (_STEPS, _BATCH), p=weights / weights.sum()
    )
    optimiser = torch.optim.Adam(network.parameters())
    for step, rows in enumerate(torch.from_numpy(draws)):
        optimiser.param_groups[0]["lr"] = 0.04 * (1 - step / _STEPS)
        loss = binary_cross_entropy_with_logits(network(measures[rows])[:, 0], truths[rows])
        optimiser.zero_grad()
        torch.autograd.backward(loss + penalty * network.penalty())
        optimiser.step()
