from base64 import b64decode

import numpy as np
import openai
import pytest

import newsvec
from newsvec.web.embeddings import MAX_INPUTS
from tests.support.web import ARABIC, Served

TEXTS = ["Floods close Marrowby harbour", "Pellam elects a mayor", ARABIC]


@pytest.fixture(scope="module")
def client(old_news):
    with (
        Served(old_news.path, token="secret") as served,
        openai.OpenAI(base_url=served.url + "v1", api_key="secret", max_retries=0) as client,
    ):
        yield client


@pytest.mark.parametrize("encoding", ["float", "base64", openai.omit])
def test_openais_client_gets_the_vectors_that_load_makes(client, old_news, encoding):
    news = newsvec.load(data=old_news.path)
    answer = client.embeddings.create(model="newsvec", input=TEXTS, encoding_format=encoding)
    vectors = [each.embedding for each in answer.data]
    if encoding == "base64":  # the client decodes it only if it chose it
        vectors = [np.frombuffer(b64decode(each), "<f4") for each in vectors]
    np.testing.assert_array_equal(np.array(vectors, np.float32), news.embed(TEXTS))
    assert [each.index for each in answer.data] == [0, 1, 2]
    assert (answer.model, answer.object) == (news.model.name, "list")
    assert answer.usage.total_tokens == 13


def test_an_input_may_be_one_text_a_long_text_or_an_article(client, old_news):
    long, article = "rain " * 300 + "harbour", {"title": TEXTS[0], "persons": ["Orla Venn"]}
    [alone] = client.embeddings.create(model="any", input=TEXTS[0]).data
    others = client.embeddings.create(model="any", input=[long, article]).data
    expected = newsvec.load(data=old_news.path).embed([TEXTS[0], {"text": long}, article])
    np.testing.assert_allclose([each.embedding for each in (alone, *others)], expected, atol=1e-3)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({"input": []}, "from 1 to 2,048"),
        ({"input": ["a"] * (MAX_INPUTS + 1)}, "from 1 to 2,048"),
        ({"input": ["a", ""]}, "Row 1: The article is empty"),
        ({"input": [[9906, 1917]]}, "not token ids"),
        ({"input": "a", "dimensions": 8}, "cannot be shortened"),
    ],
)
def test_the_client_shows_why_it_was_refused(client, arguments, reason):
    with pytest.raises(openai.BadRequestError, match=reason):
        client.embeddings.create(model="newsvec", **arguments)
