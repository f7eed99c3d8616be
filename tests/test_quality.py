"""A floor under the figures of docs/quality.md, on real news."""

import pytest

from benchmarks.sets import read_set
from newsvec.evaluation.scoring import evaluate_labels
from newsvec.settings import PipelineSettings

pytestmark = pytest.mark.slow


def figures(folder, name):
    """Return the PR-AUC of the whole vector and of its verbatim part, and the stories' B³."""
    evaluation = evaluate_labels(*read_set(folder, name), PipelineSettings())
    routes = evaluation.pairs["day"].routes
    return routes["vector"].pr_auc, routes["verbatim"].pr_auc, evaluation.stories.f1


def test_a_real_day_of_headlines_in_two_languages(real_data):
    whole, verbatim, stories = figures(real_data, "rss-2023-11-22")
    assert whole >= 0.66
    assert whole >= verbatim + 0.05
    assert stories >= 0.89


def test_a_real_slot_of_gdelt(real_data):
    whole, _, stories = figures(real_data, "gkg-20230702153000")
    assert whole >= 0.70
    assert stories >= 0.965
