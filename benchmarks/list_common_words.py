"""Prints newsvec/models/verbatim/common_words.txt: the ordinary words of English news.

    python -m benchmarks.list_common_words > newsvec/models/verbatim/common_words.txt

They come from the vocabulary of RoBERTa (Liu et al. 2019; MIT licence), which keeps case and is in
order of frequency. It downloads that file, and needs the `bench` dependency group.
"""

import calendar
import re

from tokenizers import Tokenizer

LEEWAY = 6  # in rank, so that "house" and "county" are ordinary words, but "apple" is not


def main() -> None:
    """Print the words, one a line."""
    vocabulary = Tokenizer.from_pretrained("FacebookAI/roberta-base").get_vocab()
    ranks = {token[1:]: rank for token, rank in vocabulary.items() if token[0] == "\u0120"}
    words = {
        word
        for word, rank in ranks.items()
        if re.fullmatch("[a-z]{3,}", word) and rank <= LEEWAY * ranks.get(word.capitalize(), rank)
    }
    # Two events of one day share these, though they share no name.
    words |= {name.lower() for name in (*calendar.day_name, *calendar.month_name[1:])}
    print(*sorted(words), sep="\n")


if __name__ == "__main__":
    main()
