import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import newsvec
from newsvec.errors import InputError
from newsvec.models.model import DIM

WORDS = "flood harbour strike mayor election rates bank storm union court football vaccine"
TITLES = ["Fed raises rates", "Messi scores twice", "Bank lifts rates", "Miami win the cup final"]

# The rest need numbers: they cast them, take labels from them, or cluster blobs of them.
CHECKS = """
    estimator_cloneable estimator_tags_renamed valid_tag_types estimator_repr mixin_order
    no_attributes_set_in_init parameters_default_constructible get_params_invariance set_params
    do_not_raise_errors_in_init_or_set_params estimators_overwrite_params
    fit_score_takes_y estimators_fit_returns_self estimators_unfitted fit_check_is_fitted
    fit_idempotent pipeline_consistency estimators_pickle
"""
OF_TRANSFORMERS = "transformers_unfitted get_feature_names_out_error"


def as_headlines(estimator, rows, kernel=None):
    words = WORDS.split()
    picked = (np.abs(np.hstack([rows * 3, rows * 7])).astype(int) % len(words)).tolist()
    return np.array([[" ".join(words[at] for at in row)] for row in picked], object)


@pytest.mark.parametrize(
    ("name", "check"),
    [("Clusterer", check) for check in CHECKS.split()]
    + [("Embedder", check) for check in (CHECKS + OF_TRANSFORMERS).split()],
)
def test_scikit_learns_checks_pass_on_headlines(name, check, monkeypatch):
    """`check_estimator` skips an estimator of text, so its checks are given some here."""
    monkeypatch.setattr(estimator_checks, "_enforce_estimator_tags_X", as_headlines)
    getattr(estimator_checks, f"check_{check}")(name, getattr(newsvec, name)())


def test_an_embedder_feeds_a_classifier_from_a_column_of_a_frame():
    columns = make_column_transformer((newsvec.Embedder(), "what"))
    pipeline = make_pipeline(columns, LogisticRegression())
    pipeline.fit(pd.DataFrame({"what": TITLES, "n": 1}), ["money", "sport"] * 2)
    unseen = pd.DataFrame({"what": ["Ronaldo scores a late goal", "Interest rates fall"], "n": 1})
    assert pickle.loads(pickle.dumps(pipeline)).predict(unseen).tolist() == ["sport", "money"]


def test_they_answer_as_the_functions_do():
    vectors = newsvec.Embedder().fit_transform(iter(TITLES))
    assert np.array_equal(vectors, newsvec.embed(TITLES, learn=True))
    assert np.array_equal(newsvec.Clusterer().fit_predict(TITLES), newsvec.cluster(TITLES))


def test_a_transformed_row_depends_on_no_other_and_changes_nothing():
    embedder = newsvec.Embedder().fit(TITLES)
    before, vectors = pickle.dumps(embedder), embedder.transform(TITLES)
    assert np.array_equal(embedder.transform(TITLES[:0:-1]), vectors[:0:-1])
    assert pickle.dumps(embedder) == before


def test_pandas_output_keeps_the_index():
    column = pd.Series(TITLES, index=[9, 7, 5, 3])
    frame = newsvec.Embedder().set_output(transform="pandas").fit_transform(column)
    assert (frame.index.tolist(), frame.columns[-1]) == ([9, 7, 5, 3], f"embedder{DIM - 1}")


def test_an_embedder_of_another_pretrained_model_is_refused():
    embedder = newsvec.Embedder().fit(TITLES)
    embedder.state_["space"] = np.frombuffer(b"abcdef", np.uint8)
    with pytest.raises(InputError, match="another pretrained model"):
        embedder.transform(TITLES)
