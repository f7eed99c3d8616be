"""GDELT's themes, as a reader would write them.

The dashboard is served these rules, so the patterns must mean the same in JavaScript.
"""

import re
from functools import lru_cache

TAXONOMY = re.compile(
    r"^(WB_\d+|CRISISLEX(_[A-Z]\d+)?|TAX_(FNCACT|WORLD[A-Z]+|DISEASE|WEAPONS|ECON"
    r"|FOODSTAPLES|MILITARY_TITLE|RELIGION|POLITICAL_PARTY|TERROR_GROUP|AIDGROUPS)|TAX"
    r"|EPU(_CATS|_POLICY)?|UNGP|USPEC|SOC(_POINTSOFINTEREST)?|ECON(_WORLDCURRENCIES)?"
    r"|ENV|GENERAL|NATURAL_DISASTER|MEDIA)(_|$)"
)
# GDELT sets these on everyday words such as "sea", "fear", "update" and "French".
MISLEADING = re.compile(
    r"^(CRISISLEX_(CRISISLEXREC|T11|T01|C03)|USPEC_|UNGP_FORESTS|EPU_(ECONOMY_HISTORIC|CATS_MIG)"
    r"|MANMADE_DISASTER_IMPLIED|AFFECT$|MEDIA_MSM|TAX_(WORLDLANGUAGES|ETHNICITY)|ACT_MAKESTATEMENT)"
)
# The commonest themes whose codes run words together, or cut them short.
SPELLED_OUT = {
    "armedconflict": "armed conflict",
    "chronicdisease": "chronic disease",
    "climatechange": "climate change",
    "earningsreport": "earnings report",
    "electricalgrid": "electrical grid",
    "eth indiginous": "indigenous people",
    "gen holiday": "holiday",
    "generalcrime": "general crime",
    "naturalgas": "natural gas",
    "oilprice": "oil price",
    "social": "social media",
    "stockmarket": "stock market",
    "trafficaccident": "traffic accident",
    "windpower": "wind power",
}


@lru_cache(1 << 13)
def theme_name(theme: str) -> str:
    """Return "water" for WB_137_WATER, and "" for a theme that says nothing of its article."""
    if MISLEADING.match(theme):
        return ""
    name = TAXONOMY.sub("", theme).replace("_", " ").lower()
    return SPELLED_OUT.get(name, name)
