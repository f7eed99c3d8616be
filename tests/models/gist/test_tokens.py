from newsvec.models.gist.tokens import MAX_TOKENS, NAME_BYTES, tokenize
from tests.support.news import article


def names_of(tokens, row):
    return {tokens.names[i].decode() for i in tokens.ids[slice(*tokens.starts[row : row + 2])]}


def test_tokens_carry_their_kind_and_ignore_case():
    first = article("a", persons=("Ann Oru", "ANN ORU"), locations=("Oru",), themes=("FLOOD",))
    tokens = tokenize([first, article("b"), article("c", organizations=("Oru",))])

    assert names_of(tokens, 0) == {"person:ann oru", "place:oru", "theme:flood"}
    assert names_of(tokens, 2) == {"organization:oru"}
    assert tokens.starts.tolist() == [0, 3, 3, 4]


def test_an_article_keeps_only_its_first_tokens():
    many = tuple(f"n{n}" for n in range(5000))
    huge = article("a", persons=many, organizations=many, locations=many, themes=many)
    tokens = tokenize([huge])

    assert len(tokens.ids) == MAX_TOKENS
    assert "person:n0" in names_of(tokens, 0)


def test_long_names_are_cut_between_characters_and_stay_apart():
    tokens = tokenize([article("a", persons=("é" * 90 + "x", "é" * 90 + "y", "\ud800"))])

    assert len(names_of(tokens, 0)) == 3
    assert max(map(len, tokens.names)) <= NAME_BYTES
