"""`Embedder` and `Clusterer`, for scikit-learn's pipelines. Both take articles as `embed` does."""

from collections.abc import Iterator
from typing import Self

from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from newsvec.errors import InputError
from newsvec.library import stages
from newsvec.library.corpus import Corpus
from newsvec.library.functions import cluster
from newsvec.library.progress import progress_bar
from newsvec.models.arrays import Floats
from newsvec.models.model import DIM, Model
from newsvec.models.pretrained import pretrained
from newsvec.streams.inputs.parsing.articles import NO_TIME, OwnArticles


class _TakesArticles(BaseEstimator):  # type: ignore[misc]
    def __init__(self, *, progress: bool = True) -> None:
        self.progress = progress

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.dict = tags.input_tags.allow_nan = True
        tags.input_tags.one_d_array, tags.input_tags.two_d_array = True, False
        return tags


class Embedder(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _TakesArticles):  # type: ignore[misc]
    """Learns from some articles which words go together, and embeds any with what it learned.

    Args:
        progress: Show a bar on standard error, if the work is long.

    Attributes:
        state_: What it learned, as arrays. The pretrained model is not among them.

    >>> embedder = newsvec.Embedder().fit(["OpenAI fires Sam Altman", "Altman ousted at OpenAI"])
    >>> embedder.transform(["Altman returns"]).shape
    (1, 1216)
    """

    def fit(self, X: OwnArticles, y: object = None) -> Self:
        """Learn from articles, and forget any from before."""
        articles = Corpus.of(X, dated=False).articles
        trainer = stages.new_trainer()
        work = stages.LEARNING * len(articles)
        with progress_bar("Learning", work, shown=self.progress) as advance:
            stages.learn(trainer, articles, NO_TIME, advance)
        self.state_, self._n_features_out = trainer.model.arrays(), DIM
        return self

    def transform(self, X: OwnArticles) -> Floats:
        """Return one float32 vector of unit length for each article, and zeros for an empty row."""
        check_is_fitted(self)
        model, corpus = Model.from_arrays(self.state_, version=0), Corpus.of(X, dated=False)
        if model.space != pretrained().digest:
            raise InputError(
                "This Embedder was fitted with another pretrained model. Fit it again."
            )
        work = stages.EMBEDDING * len(corpus.places)
        with progress_bar("Embedding", work, shown=self.progress) as advance:
            return stages.embed(model, corpus, advance)

    def fit_transform(self, X: OwnArticles, y: object = None) -> Floats:
        """Do both. Unlike scikit-learn's own, it lets `X` be a generator."""
        articles = list(X) if isinstance(X, Iterator) else X
        return self.fit(articles).transform(articles)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags


class Clusterer(ClusterMixin, _TakesArticles):  # type: ignore[misc]
    """Groups articles into stories, as `newsvec.cluster` does.

    Args:
        progress: Show a bar on standard error, if the work is long.

    Attributes:
        labels_: The story of each article: 0 is the largest, and -1 an empty row.

    >>> newsvec.Clusterer().fit_predict(["OpenAI fires Sam Altman", "Altman ousted at OpenAI"])
    array([0, 0])
    """

    def fit(self, X: OwnArticles, y: object = None) -> Self:
        self.labels_ = cluster(X, progress=self.progress)
        return self
