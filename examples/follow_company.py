"""Print the address to give a feed reader for one company's news, and what it will show now.

python examples/follow_company.py http://127.0.0.1:8000 "Example Motors"
"""

import sys
from urllib.parse import urlencode
from urllib.request import urlopen
from xml.etree import ElementTree

if len(sys.argv) != 3:
    sys.exit(__doc__)
server, company = sys.argv[1:]

# `q` finds the words in headlines and names. `entity` would ask for the whole name, exactly.
address = f"{server.rstrip('/')}/feed.atom?{urlencode({'q': company})}"
print("Subscribe to", address)

with urlopen(address) as response:
    for entry in ElementTree.parse(response).iterfind("{*}entry"):
        print(entry.findtext("{*}updated"), repr(entry.findtext("{*}title")))
