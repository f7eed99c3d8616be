"""The steps from data to a model folder, in order."""

import shutil
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from newsvec.errors import InputError
from newsvec.models.article import Article
from newsvec.models.pretrained import (
    TABLE_FILES,
    Pretrained,
    folder_in_use,
    pretrained,
    read_table,
    write_networks,
)
from newsvec.streams.inputs.files.source import read_slots
from newsvec.training.distillation import distil
from newsvec.training.matching import embedded, fit_matching
from newsvec.training.siamese import fit_vectors
from newsvec.training.streams import LabelledStream

_FEWEST_HEADLINES = 1000


@dataclass(frozen=True)
class Corpus:
    """The files that `newsvec train` names. A pair is of articles and their labels."""

    labelled: Sequence[tuple[Path, Path]]
    vectors: Sequence[tuple[Path, Path]]
    matching: Sequence[tuple[Path, Path]]
    headlines: Sequence[Path]
    translations: Sequence[tuple[Path, Path]]


def train_model(
    corpus: Corpus, folder: Path, cache: Path, steps: int, say: Callable[[str], None]
) -> Pretrained:
    """Write a model to a folder that is new or empty, and return it."""
    labelled, vectors, matching, translations = (
        [LabelledStream.read(*files) for files in pairs]
        for pairs in (corpus.labelled, corpus.vectors, corpus.matching, corpus.translations)
    )
    headlines = _headlines(corpus.headlines) if corpus.headlines else []
    _make_empty(folder)
    if headlines:
        distil(headlines, _groups(translations), folder, cache, say)
    else:
        for name in TABLE_FILES:
            shutil.copyfile(folder_in_use() / name, folder / name)
    lexicon, table = read_table(folder)
    model = replace(pretrained(), lexicon=lexicon, table=table)
    model = fit_vectors(model, labelled + vectors, steps, say)
    streams = [embedded(stream, model) for stream in labelled + matching]
    write_networks(folder, fit_matching(model, streams, say).networks)
    return Pretrained.load(folder)


def _make_empty(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise InputError(f"{folder} is not empty. Name a new folder for the model.")
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from error


def _headlines(paths: Sequence[Path]) -> list[Article]:
    articles = [article for slot in read_slots(paths) for article in slot.articles if article.title]
    if sum(article.language == "eng" for article in articles) < _FEWEST_HEADLINES:
        raise InputError(
            f"A table needs {_FEWEST_HEADLINES:,} headlines whose language is English."
        )
    return articles


def _groups(streams: Sequence[LabelledStream]) -> list[list[str]]:
    """Return the titles of each story, in order of language."""
    groups: dict[tuple[int, int], list[str]] = defaultdict(list)
    for number, stream in enumerate(streams):
        articles = [a for slot in stream.slots for a in slot.articles if a.id in stream.stories]
        for article in sorted(articles, key=lambda article: article.language):
            groups[number, stream.stories[article.id]].append(article.title)
    return list(groups.values())
