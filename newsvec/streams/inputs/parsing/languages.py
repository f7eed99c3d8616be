"""Languages by GDELT's three-letter codes, from their other codes and their English names."""

import re
import unicodedata

_LANGUAGES = """
afr af afrikaans, ara ar arabic, axe az aze azerbaijani, ben bn bengali, bod bo tib tibetan,
bos bs bosnian, bul bg bulgarian, cat ca catalan, ces cs cze czech, dan da danish,
deu de ger german, ell el gre greek, eng en english, est et estonian, fas fa per persian,
fin fi finnish, fra fr fre french, glg gl galician, guj gu gujarati, heb he hebrew, hin hi hindi,
hrv hr croatian, hun hu hungarian, hye hy arm armenian, ind id indonesian, isl is ice icelandic,
ita it italian, jpn ja japanese, kan kn kannada, kat ka geo georgian, kaz kk kazakh, kor ko korean,
lav lv latvian, lit lt lithuanian, mal ml malayalam, mar mr marathi, mkd mk mac macedonian,
mon mn mongolian, msa ms may malay, nep ne nepali, nld nl dut dutch, nno nn, nor no nb norwegian,
pan pa punjabi, pol pl polish, por pt portuguese, ron ro rum romanian, rus ru russian,
sin si sinhalese, slk sk slo slovak, slv sl slovenian, som so somali, spa es spanish,
sqi sq alb albanian, srp sr serbian, swa sw swahili, swe sv swedish, tam ta tamil, tel te telugu,
tha th thai, tur tr turkish, ukr uk ukrainian, urd ur urdu, vie vi vietnamese, zho zh chi chinese
"""
_CODES = {name: names[0] for names in map(str.split, _LANGUAGES.split(",")) for name in names}


def language_code(text: str) -> str:
    """Return "eng" for "en", "en-GB", "ENG" or "English", and "" for what is not known."""
    name = re.split(r"[^a-z]", unicodedata.normalize("NFKC", text).lower(), maxsplit=1)[0]
    return _CODES.get(name, name if len(name) == 3 and name != "und" else "")
