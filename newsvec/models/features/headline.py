"""Headlines, without the labels that wires, sections and sites attach to them.

Headlines use colons and dashes too, so a part is cut only when it is known for a label: by its
words, by the site's own name, or by a bar.
"""

import re
from functools import lru_cache

from newsvec.models.article import Article
from newsvec.models.features.urls import is_google_news


def _one_of(words: str) -> str:
    """Return a pattern for any of some words, in which `_` stands for a space."""
    return f"(?:{'|'.join(words.split()).replace('_', ' ')})"


_AGENCY = _one_of(
    r"""Reuters AP AFP Bloomberg Associated_Press Press_Trust_of_India PTI IANS UPI dpa EFE ANSA PAP
    Xinhua Yonhap Kyodo TASS BBC CNN CNBC NPR CBC WSJ Forbes Politico Axios Al_Jazeera
    Investing\.com"""
)
# What a wire or a desk says of an article's urgency, version, form or section.
_FLAG = _one_of(
    r"""breaking just_in urgent alert flash developing(?:_story)? updated?s? latest exclusive live
    wrapup rpt refile corrected correction brief (?:\d+(?:st|nd|rd|th)_)?(?:ld|lead) writethru
    factbox explainer explained insight analysis feature newsmaker timeline special_report
    watch listen videos? photos? pictured in_pictures gallery podcast must_read icymi premium
    opinion op-ed editorial comment(?:ary)? column(?:ist)? viewpoint perspective essay
    letters?(?:_to_the_editor)? (?:our|my|your|another|reader'?s'?)_(?:view|turn|opinion)
    pilne wideo zdjęcia opinia wywiad analiza relacja na_żywo tylko_u_nas aktualizacja
    eil(?:meldung)? exklusiv kommentar meinung liveticker analyse en_direct direct exclusif vidéo
    édito(?:rial)? última_hora en_(?:vivo|directo) urgente exclusiv[ao] opinión opinião vídeo fotos?
    análisis ao_vivo ultim'ora срочно видео фото son_dakika 速報 快訊 快讯 独家 獨家 속보 단독
    종합"""
)
_SECTION = _one_of(
    r"""news world national local politics business sports? tech(?:nology)? entertainment lifestyle
    culture forex global_markets"""
)
_LABEL = (
    rf"(?i:(?:(?:guest|with|the|news) |\+)?{_FLAG}(?:[ /](?:{_FLAG}|news|now|blog))?"
    r"(?: ?\d\d?| \(\d\d?\))?|\w+ (?:editorial|columnist|op-ed))"
)
_TAG = rf"[\[(\u3010](?:{_LABEL}|{_AGENCY})[\])\u3011]"
_PREFIX = re.compile(
    rf"(?:{_LABEL}|(?i:{_SECTION}(?: news)?)|{_AGENCY})(?: ?: |\uff1a| [-\u2013\u2014|/]+ )"
    rf"|(?=[A-Z\d ]+[-:])(?:{_LABEL}|FOREX|GLOBAL MARKETS)[-:] ?(?=[^a-z\d])"
    rf"|{_TAG} ?(?:[-\u2013\u2014:] )?"
)
_FINAL_TAG = re.compile(rf"{_TAG}$")
_BYLINE = re.compile(rf" By (?:({_AGENCY})|[A-Z][\w.]+(?: [A-Z][\w.]+){{0,2}})$")
_SMALL_WORD = re.compile(r" (?!with|from|into|over)[a-z]{4}")

# Words that make a name an outlet's: anywhere in it, as its last, or as the end of its last.
_OUTLET_WORD = _one_of(
    r"""Advertiser Broadcasting Bugle Bulletin Chronicle Courier Dispatch Enquirer Examiner
    Eyewitness Gazette Herald Inquirer Journal Ledger Magazine News Newspaper Observer Radio
    Sentinel Telegraph Times Tribune Yahoo Corriere Courrier Diario Dziennik Gazeta Gazzetta Jornal
    Kurier Nachrichten Noticias Tribuna"""
)
_OUTLET_LAST_WORD = _one_of(
    r"""Advocate Argus Beacon Channel Citizen Daily Democrat Digest Eagle Echo Express Globe
    Guardian Independent Insider Mail Media Mercury Messenger Mirror Monitor Network Record Register
    Reporter Standard Star Sun Telegram Television Today Voice Weekly"""
)
_OUTLET_ENDING = _one_of("news press wire times post online zeitung blatt anzeiger tv")
_OUTLET = re.compile(
    rf"\b{_OUTLET_WORD}\b|\b(?:{_OUTLET_LAST_WORD}|\w*(?i:{_OUTLET_ENDING}))(?: ?\d+\b.*)?$|\d ?FM$"
    rf"|^(?:{_AGENCY}|[KW][A-Z]{{3}}(?:-?TV)? ?\d*|(?:ABC|CBS|NBC|FOX|Fox) ?\d+.*|The Daily .*)$"
)
_NAME = re.compile(r"(?:(?:[A-Z\d][\w.'\u2019-]*|of|the|and|de|du|la|del|&)(?: |$))+")
_SENTENCE = re.compile(r"\b(?:A|An|And|Are|At|But|For|How|In|Is|It|Not|On|To|What|Why|With|Your) ")
_FINAL_LABEL = re.compile(rf"{_LABEL}|[\w-]+(?:\.[\w-]+)*\.[a-z]{{2,7}}")

_MARKS = r"-\u2013\u2014\u2022\u00b7\u00bb~|"
_SEPARATOR = re.compile(  # each branch starts with one fixed character, which speeds the search
    rf"( (?:[{_MARKS}]+|::) | [|\uff5c]+ ?|\|[|\uff5c]* ?|\uff5c[|\uff5c]* ?|_(?=[^ -~]))"
)
_ANY_MARK = re.compile(rf"[{_MARKS}:\uff1a\uff5c_\[(\u3010/]")
_LETTERS = re.compile(r"[^\W_]+")
_MAX_CHARACTERS = 400
_MAX_LABEL_WORDS = 6
_SHORTEST_HEADLINE = 12


def headline_of(article: Article) -> str:
    """Return an article's headline, without labels."""
    title = article.title
    if " - " in title and is_google_news(article.url):
        outlet = f" - {article.source}"
        title = title.removesuffix(outlet) if title.endswith(outlet) else title.rpartition(" - ")[0]
    return clean_headline(title, article.source)


@lru_cache(1 << 11)  # an article with no names is asked for twice
def clean_headline(title: str, source: str) -> str:
    """Return `title` without a wire's flags, its section, a byline or the site's name.

    Args:
        title: A page's title, such as "UPDATE 2-Dam bursts - The Daily Planet".
        source: The site, such as "dailyplanet.example".
    """
    title = title[:_MAX_CHARACTERS].strip()
    if "  " in title or not title.isprintable():
        title = " ".join(title.split())
    if _ANY_MARK.search(title):  # most have none, and this is far quicker to see
        title = _without_flags(title)
        if (shorter := _without_site(title, source)) != title:
            title = _without_flags(shorter)
    if " By " in title and (byline := _BYLINE.search(title)):
        rest = title[: byline.start()]
        if _is_sentence_case(rest) or (byline[1] and not rest.endswith("ed")):
            return rest
    return title


def _without_flags(title: str) -> str:
    while (flag := _PREFIX.match(title)) and len(title) - flag.end() >= _SHORTEST_HEADLINE:
        title = title[flag.end() :]
    while title.endswith((")", "]", "\u3011")):
        if not (tag := _FINAL_TAG.search(title, _SHORTEST_HEADLINE)):
            break
        title = title[: tag.start()].rstrip()
    return title


def _without_site(title: str, source: str) -> str:
    if len(pieces := _SEPARATOR.split(title)) == 1:
        return title
    host = source.lower().replace("-", "")
    while len(pieces) > 1:
        last, rest = pieces[-1], pieces[:-2]
        if _is_site(last, pieces[-2], rest, host) or _is_outlet_or_flag(last, rest):
            del pieces[-2:]
        elif _ends_with_slogan(pieces):
            del pieces[-4:]
        elif _is_site(pieces[0], pieces[1], pieces[2:], host):
            del pieces[:2]
        else:
            break
    return "".join(pieces)


def _is_site(part: str, separator: str, rest: list[str], host: str) -> bool:
    """Whether `part` names the site or a section. Headlines use dashes too, but seldom bars."""
    words = _LETTERS.findall(part.lower())
    if not words:
        return True
    if len(words) > _MAX_LABEL_WORDS:
        return False
    if separator.strip()[0] in "|\uff5c_" and len(part) < max(map(len, rest)):
        return True
    if ": " in part or ", " in part:
        return False
    letters = sum(map(len, words))
    in_host = sum(len(word) for word in words if len(word) > 2 and word in host)
    initials = "".join(word[0] for word in words if word != "the")
    return 2 * in_host >= letters or (len(initials) > 2 and initials in host)


def _is_outlet_or_flag(last: str, rest: list[str]) -> bool:
    """Whether a title's last part is a flag, or reads like the name of some outlet."""
    if sum(map(len, rest)) < max(len(last), _SHORTEST_HEADLINE):
        return False
    if _FINAL_LABEL.fullmatch(last) or _is_outlet(last):
        return True
    return last.startswith("The ") and _is_name(last) and _is_sentence_case("".join(rest))


def _ends_with_slogan(pieces: list[str]) -> bool:
    """Whether a title ends as in "Dam bursts - Daily Planet - All the news"."""
    if len(pieces) < 5 or not pieces[-4] == pieces[-2] == " - ":
        return False
    return pieces[-1].count(" ") < _MAX_LABEL_WORDS and _is_outlet(pieces[-3])


def _is_outlet(part: str) -> bool:
    return _is_name(part) and bool(_OUTLET.search(part))


def _is_name(part: str) -> bool:
    is_short = part.count(" ") < _MAX_LABEL_WORDS
    return is_short and bool(_NAME.fullmatch(part)) and not _SENTENCE.search(part)


def _is_sentence_case(text: str) -> bool:
    """In Title Case, a capital says nothing of a word."""
    return len(_SMALL_WORD.findall(text)) > 1
