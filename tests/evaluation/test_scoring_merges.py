from newsvec.evaluation.scoring import _LabelledArticles, _steps
from newsvec.settings import PipelineSettings
from newsvec.streams.inputs.files.labels import Label
from tests.support.catalog import CRUE, FLOOD, placed, story
from tests.support.news import slot


def test_a_wrong_merge_costs_nothing_once_it_is_undone():
    scorer = _LabelledArticles(
        {each.id: Label(each.title, reprint=False) for each in (FLOOD, CRUE)}
    )
    [step] = _steps([slot(FLOOD, CRUE)], PipelineSettings())
    step.records["matches"] = [placed(each, each) for each in step.batch.articles]
    scores = []
    for change in (story(CRUE), story(CRUE, 2, merged_into=FLOOD), story(CRUE, 3)):
        step.records["stories"] = [change]
        scorer.add(step)
        scores.append(scorer.score_stories())
    assert scores[0] == scores[2] != scores[1]
