"""Makes the static table.

English words are fitted to a teacher's vectors of whole headlines. Each other word then takes the
vectors of the English words nearest to it in the multilingual teachers, as WECHSEL does
(Minixhofer, Paischer and Rekabsaz, 2022). So all languages lie in the space of English, and none
has a component of its own. Both steps end with contrastive training on pairs of headlines.
"""

import calendar
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_matrix
from sklearn.cluster import KMeans
from torch.nn.functional import cross_entropy, embedding_bag, normalize

from newsvec.models.arrays import Bools, Floats, Ints, unit_rows
from newsvec.models.article import Article
from newsvec.models.features.lexicon import PROPER, UNKNOWN
from newsvec.models.features.tokenizer import tokenize
from newsvec.models.pretrained import write_table
from newsvec.models.static import SUBVECTOR, WIDTH
from newsvec.training import teachers
from newsvec.training.vocabulary import UNSPACED, Vocabulary, choose_vocabulary

_NEIGHBOURS = 12
_TRANSLATION_COSINES = (0.77, 0.64)  # a name is near other names that it is no translation of
_TEMPERATURE = 0.07


class Batch(NamedTuple):
    """Headlines for one step of contrastive training.

    Attributes:
        bags: Their words: (headlines, rows).
        queries: The headlines that have a partner.
        partners: That partner.
        related: For each query, the headlines that may be of its event, so are no negatives.
    """

    bags: csr_matrix
    queries: Ints
    partners: Ints
    related: Bools


@dataclass(frozen=True)
class Neighbours:
    """The English words nearest to each word.

    Attributes:
        space: Every word's unit vector in the multilingual teachers.
        weights: Each word's weights for its neighbours, which sum to one: (rows, rows).
        nearest: Its likeliest translation, and `cosines` how close that is.
    """

    space: Floats
    weights: csr_matrix
    nearest: Ints
    cosines: Floats


def distil(
    headlines: Sequence[Article],
    translations: Sequence[Sequence[str]],
    folder: Path,
    cache: Path,
    say: Callable[[str], None],
) -> None:
    """Write a lexicon and its table, from headlines in time order and groups of translations."""
    rng = np.random.default_rng(0)
    english_teacher, *others = (
        teachers.Teacher(name, cache)
        for name in (teachers.ENGLISH, teachers.TRANSLATION, teachers.PARAPHRASE)
    )
    say("Choosing the words")
    titles = [article.title for article in headlines]
    vocabulary = choose_vocabulary(others[0].pieces(), others[1].pieces(), titles)
    english = [a for a in headlines if a.language == "eng" and _is_plain(a.title)]
    usage = vocabulary.usage([a.title for a in english])
    elsewhere = vocabulary.usage([a.title for a in headlines if a.language != "eng"]).counts
    is_english = (usage.counts >= 4) & (usage.counts > 0.3 * elsewhere)
    is_english &= [word.isascii() for word in vocabulary.words]

    say(f"Fitting {is_english.sum():,} English words to {len(english):,} headlines")
    table = _fit_english(vocabulary, english, usage.counts, english_teacher, rng)
    say(f"Placing {np.count_nonzero(~is_english):,} other words")
    near = _neighbours(vocabulary, others, is_english, usage.counts)
    table = _project(table, near, is_english, vocabulary, translations, rng)
    say("Training them on translations and on pairs of headlines")
    batches = [*_translated(vocabulary, translations, rng)]
    foreign_days = (d for d in _days(headlines) if any(a.language != "eng" for a in d))
    for day in foreign_days:
        bags, queries = vocabulary.bags([a.title for a in day]), [a.language != "eng" for a in day]
        batches.append(_mined(day, bags, unit_rows(bags @ table), np.array(queries), 0.5))
    table = _contrast(table, batches, ~is_english, rng)

    say("Quantising")
    rarity = 1 - np.log1p(usage.counts) / np.log(len(english))
    is_country = np.isin(vocabulary.words, list(vocabulary.countries.values()))
    place = np.maximum(usage.proper() * np.minimum(usage.after("in") / 0.12, 1), is_country)
    own = np.column_stack([rarity, usage.proper(), place])
    priors = np.where(is_english[:, None], own, near.weights @ own)
    priors = np.column_stack([np.linalg.norm(table, axis=1), priors])
    priors[UNKNOWN] = 0
    may_be_name = [word.isascii() and word[:1].isupper() for word in vocabulary.written]
    translated = ~is_english & (near.cosines > np.where(may_be_name, *_TRANSLATION_COSINES))
    keys = _keys(vocabulary)[near.nearest] * translated
    dates = [name.lower() for name in (*calendar.month_name[1:], *calendar.day_name)]
    is_date = np.isin(keys, tokenize(dates, vocabulary.lexicon)[1].keys)
    priors[is_date | np.isin(vocabulary.words, dates), PROPER:] = 0  # they name no event
    lexicon = vocabulary.lexicon._replace(translations=keys, priors=priors)
    write_table(folder, vocabulary.listing, lexicon, *_quantised(unit_rows(table), is_english, rng))


def _is_plain(title: str) -> bool:
    """Whether it has only English letters. Feeds mark some other languages as English."""
    return title.isascii() or not any(char.isalpha() for char in title if char > "~")


def _days(articles: Sequence[Article]) -> Iterator[list[Article]]:
    return (list(day) for _, day in groupby(articles, lambda article: article.time.date()))


def _fit_english(
    vocabulary: Vocabulary,
    articles: Sequence[Article],
    counts: Floats,
    teacher: teachers.Teacher,
    rng: np.random.Generator,
) -> Floats:
    """Return a table whose sums point where the teacher's vectors of the headlines do."""
    titles, seen = [article.title for article in articles], np.flatnonzero(counts >= 2)
    bags, taught = vocabulary.bags(titles), teacher.encode(titles).astype(np.float32)
    axes = _whitening(taught - taught.mean(axis=0), WIDTH, 0.15)
    targets = torch.from_numpy(unit_rows((taught - taught.mean(axis=0)) @ axes))
    alone = teacher.encode([vocabulary.words[row] for row in seen]).astype(np.float32)
    smooth_inverse_frequency = 1 / (1 + 1000 * counts[seen, None] / counts.sum())
    start = np.zeros((len(vocabulary), WIDTH), np.float32)
    start[seen] = unit_rows((alone - alone.mean(axis=0)) @ axes) * smooth_inverse_frequency

    table = torch.tensor(start, requires_grad=True)
    optimiser = torch.optim.Adagrad([table], initial_accumulator_value=0.002)
    for rate in (0.025, 0.01):
        optimiser.param_groups[0]["lr"] = rate
        for rows in np.array_split(rng.permutation(len(titles)), len(titles) // 1024 + 1):
            _step(optimiser, -(_embedded(table, bags[rows]) * targets[rows]).sum())
    fitted = table.detach().numpy()
    # The teacher sees all the news of one war as much the same. Whitening sets its events apart.
    fitted = fitted @ _whitening(unit_rows(bags[::8] @ fitted), WIDTH, 0.22)
    fitted /= np.median(np.linalg.norm(fitted[counts >= np.quantile(counts[seen], 0.8)], axis=1))

    batches, first = [], 0
    for day in _days(articles):
        span = slice(first, first := first + len(day))
        batches.append(_mined(day, bags[span], taught[span], np.ones(len(day), np.bool_), 0.58))
    return _contrast(fitted, batches, counts >= 2, rng)


def _whitening(rows: Floats, width: int, power: float) -> Floats:
    """Return the leading principal axes, each divided by its variance to some power."""
    variances, axes = np.linalg.eigh(rows.T @ rows / len(rows))
    return np.asarray(axes[:, -width:] / np.maximum(variances[-width:], 1e-6) ** power, np.float32)


def _neighbours(
    vocabulary: Vocabulary, multilingual: Sequence[teachers.Teacher], pivots: Bools, counts: Floats
) -> Neighbours:
    """Find each word's nearest English words, discounting hubs (Conneau et al., 2018)."""
    parts = [teacher.encode(vocabulary.written).astype(np.float32) for teacher in multilingual]
    for part in parts:
        part -= part.mean(axis=0)
        part /= np.linalg.norm(part[::16], axis=1).mean()
    joined = np.hstack(parts)
    space = unit_rows(joined @ _whitening(joined[::8], 448, 0.3))
    scripts = [unicodedata.name(word[:1] or " ", "?").split()[0] for word in vocabulary.words]
    _, script_of, sizes = np.unique(scripts, return_inverse=True, return_counts=True)
    for script in np.flatnonzero(sizes > 50):
        space[script_of == script] -= space[script_of == script].mean(axis=0)
    space = unit_rows(space)

    english = np.flatnonzero(pivots)
    hubness = _closest(space[english], space[::16], 6)[0].mean(axis=1)
    cosines, places = _closest(space, space[english], _NEIGHBOURS)
    rows = english[places]
    scores = cosines - hubness[places] / 2 + 0.03 * np.log(counts[rows])
    for name, country in vocabulary.countries.items():
        if name in vocabulary.rows and pivots[vocabulary.rows.get(country, UNKNOWN)]:
            row = vocabulary.rows[name]
            rows[row, -1], scores[row, -1], cosines[row, -1] = vocabulary.rows[country], 2, 1
    weights = torch.softmax(torch.from_numpy(scores / _TEMPERATURE), dim=1).float().numpy()
    starts, best = (
        np.arange(0, rows.size + 1, _NEIGHBOURS),
        (np.arange(len(rows)), scores.argmax(1)),
    )
    matrix = csr_matrix((weights.ravel(), rows.ravel(), starts), (len(rows), len(rows)))
    return Neighbours(space, matrix, rows[best], cosines[best])


def _closest(queries: Floats, others: Floats, count: int) -> tuple[Floats, Ints]:
    columns = torch.from_numpy(others).bfloat16().T
    found = [
        (b.bfloat16() @ columns).topk(count) for b in torch.split(torch.from_numpy(queries), 2048)
    ]
    cosines, places = (torch.cat(part) for part in zip(*found, strict=True))
    return cosines.float().numpy(), places.numpy()


def _project(
    table: Floats,
    near: Neighbours,
    is_english: Bools,
    vocabulary: Vocabulary,
    translations: Sequence[Sequence[str]],
    rng: np.random.Generator,
) -> Floats:
    """Give each other word a blend of its neighbours and a linear map, and fit its length."""
    known, directions = near.space[is_english], unit_rows(table)
    ridge = known.T @ known + 10 * np.eye(known.shape[1], dtype=np.float32)
    mapped = unit_rows(near.space @ np.linalg.solve(ridge, known.T @ directions[is_english]))
    blend = unit_rows(0.55 * unit_rows(near.weights @ directions) + 0.45 * mapped)
    blend[is_english], blend[UNKNOWN] = table[is_english], 0

    # Short and common words, and those like no English one, are mostly function words and affixes.
    letters = np.array([len(word) for word in vocabulary.words]).clip(1, 8)
    is_unspaced = np.array([bool(UNSPACED.match(word)) for word in vocabulary.words])
    measures = [
        np.ones(len(table)),
        near.weights @ np.log(np.linalg.norm(table, axis=1) + 0.01),
        np.log(np.arange(len(table)).clip(1000, 200_000) / 50_000),
        near.cosines.clip(0, 0.85) * 4 - 3,
        np.log(letters / 6) * ~is_unspaced,
        np.log(letters.clip(1, 3) / 2) * is_unspaced,
        is_unspaced,
    ]
    inputs = torch.tensor(np.column_stack(measures) * ~is_english[:, None], dtype=torch.float32)
    coefficients = torch.tensor([0, 1, 0.2, 0.2, 0.3, 0.3, 0], requires_grad=True)
    optimiser, vectors = torch.optim.Adam([coefficients], 0.02), torch.from_numpy(blend)
    for batch in _translated(vocabulary, translations, rng):
        scales = (inputs[batch.bags.indices] @ coefficients).exp()
        _step(optimiser, _contrastive_loss(_embedded(vectors, batch.bags, scales), batch))
    return np.asarray(blend * (inputs @ coefficients).exp().detach().numpy()[:, None])


def _mined(
    day: Sequence[Article], bags: csr_matrix, vectors: Floats, asking: Bools, least: float
) -> Batch:
    """Pair each headline with the most similar one from another site, unless that is a copy."""
    sites = np.unique([article.source for article in day], return_inverse=True)[1]
    queries = np.flatnonzero(asking)[:2000]
    cosines = vectors[queries] @ vectors.T
    elsewhere = np.where(sites[queries, None] == sites, 0, cosines)
    paired = (least < elsewhere.max(axis=1)) & (elsewhere.max(axis=1) < 0.92)
    return Batch(bags, queries[paired], elsewhere.argmax(1)[paired], cosines[paired] > 0.85 * least)


def _translated(
    vocabulary: Vocabulary, groups: Sequence[Sequence[str]], rng: np.random.Generator
) -> Iterator[Batch]:
    """Pair headlines with their translations. Their own language's others are the negatives."""
    bags = vocabulary.bags([title for group in groups for title in group])
    sizes = np.array([len(group) for group in groups], np.int64)
    stories = np.repeat(np.arange(len(groups)), sizes)
    for _ in range(bags.shape[0] // 60):
        # Groups list their languages in one order, so each draw takes one language of them all.
        draws = (rng.random((4, 1)) * sizes).astype(np.int64) + np.cumsum(sizes) - sizes
        rows, queries = draws.ravel(), np.arange(draws.size)
        related = stories[rows, None] == stories[rows]
        yield Batch(bags[rows], queries, np.roll(queries, len(groups)), related)


def _contrast(
    start: Floats, batches: Sequence[Batch], moving: Bools, rng: np.random.Generator
) -> Floats:
    """Train the `moving` rows to bring partners together (InfoNCE)."""
    fixed, change = torch.from_numpy(start), torch.zeros(start.shape, requires_grad=True)
    optimiser = torch.optim.Adagrad([change], 0.01, initial_accumulator_value=0.01)
    for at in rng.permutation(len(batches)):
        if len((batch := batches[at]).queries):
            free = torch.from_numpy(moving[batch.bags.indices])
            sums = _summed(fixed, batch.bags) + _summed(change, batch.bags, free)
            _step(optimiser, _contrastive_loss(normalize(sums), batch))
    return np.asarray(start + change.detach().numpy())


def _contrastive_loss(vectors: torch.Tensor, batch: Batch) -> torch.Tensor:
    ignored = batch.related.copy()
    ignored[np.arange(len(ignored)), batch.partners] = False
    logits = (vectors[batch.queries] @ vectors.T / _TEMPERATURE).masked_fill(
        torch.from_numpy(ignored), -99
    )
    return cross_entropy(logits, torch.from_numpy(batch.partners), reduction="sum")


def _embedded(
    table: torch.Tensor, bags: csr_matrix, scales: torch.Tensor | float = 1.0
) -> torch.Tensor:
    return normalize(_summed(table, bags, scales), eps=0.1)


def _summed(
    table: torch.Tensor, bags: csr_matrix, scales: torch.Tensor | float = 1.0
) -> torch.Tensor:
    rows, starts = (torch.from_numpy(a.astype(np.int64)) for a in (bags.indices, bags.indptr[:-1]))
    weights = torch.from_numpy(bags.data) * scales
    return embedding_bag(rows, table, starts, mode="sum", sparse=True, per_sample_weights=weights)


def _step(optimiser: torch.optim.Optimizer, loss: torch.Tensor) -> None:
    optimiser.zero_grad()
    torch.autograd.backward(loss)
    with torch.sparse.check_sparse_tensor_invariants(False):  # type: ignore[no-untyped-call]
        optimiser.step()


def _keys(vocabulary: Vocabulary) -> Ints:
    """Return the term key of each word."""
    words = tokenize(vocabulary.words, vocabulary.lexicon)[1]
    return words.keys.take(words.starts[:-1], mode="clip")


def _quantised(rows: Floats, is_english: Bools, rng: np.random.Generator) -> tuple[Ints, Floats]:
    """Return codes and codebooks. A rotation first spreads the variance evenly over them."""
    rotated = rows @ np.linalg.qr(rng.standard_normal((WIDTH, WIDTH), np.float32))[0]
    sample = rng.choice(np.flatnonzero(is_english), 12_000)
    codes: list[Ints] = []
    codebooks = []
    for part in np.split(rotated, WIDTH // SUBVECTOR, axis=1):
        means = KMeans(256, n_init=1, max_iter=20, random_state=0).fit(part[sample])
        codes.append(means.predict(np.ascontiguousarray(part)).astype(np.uint8))
        codebooks.append(means.cluster_centers_)
    return np.column_stack(codes), np.array(codebooks, np.float32)
