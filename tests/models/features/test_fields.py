import pytest

from newsvec.models.features.fields import slug_of


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("/world-news/2026-03-02/dam-opens-in-9-days-id48213.html?a=b-c", "dam opens in 9 days"),
        ("/dam_opens/0b6e51f2-77aa-4c1d-9a01-5c2e8d7f3b10", "dam opens"),
        ("/caf%C3%A9-opens#top-of-the-page", "café opens"),
        ("/news/48213", ""),
        ("", ""),
    ],
)
def test_a_slug_is_the_worded_part_of_the_path(path, words):
    slug = slug_of(f"https://the-daily-planet.example{path}")
    assert slug.replace("-", " ").replace("_", " ").split() == words.split()
