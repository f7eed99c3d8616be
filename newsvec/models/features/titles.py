"""The titles that stand before people's names. Queries use them too, so this loads no Numba."""

# "King" and "Pope" are not among them, since papers write no other name for those.
_WORDS = """
    president minister premier chancellor secretary senator sen rep representative gov governor
    mayor speaker judge attorney ambassador chairman chairwoman chair chief ceo cfo cto pm mp ag
    director commissioner spokesman spokeswoman spokesperson leader founder coach captain officer
    professor prof dr mr mrs ms sir gen lt col sgt capt actor singer
    prezydent prezes marszałek poseł lider präsident kanzler président presidente ministre ministro
"""
TITLES = frozenset(_WORDS.split())


def without_title(name: str) -> str:
    """Return "Emmanuel Macron" for "French President Emmanuel Macron"."""
    words = name.split()
    ends = [at + 1 for at, word in enumerate(words[:-1]) if word.lower().rstrip(".") in TITLES]
    return " ".join(words[max(ends, default=0) :])
