"""A view of the topics that can be browsed: stories by rank and filter, with their articles.

It is derived, so it can be deleted at any time. `Catalog` keeps it current; the functions in
`stories`, `articles`, `profile` and `search` query it.
"""

from newsvec.query.catalog.catalog import Catalog
from newsvec.query.catalog.terms import Filters

__all__ = ["Catalog", "Filters"]
