"""Open exported vectors in pandas: the largest stories, and the articles nearest to one of them.

pip install pandas
newsvec run --since 7d --until-idle
newsvec export week.parquet
python examples/open_in_pandas.py week.parquet
"""

import sys

import numpy as np
import pandas as pd

if len(sys.argv) != 2:
    sys.exit(__doc__)
articles = pd.read_parquet(sys.argv[1])
vectors = np.stack(articles["vector"])

stories = articles.groupby("story").agg(articles=("id", "size"), title=("title", "first"))
largest = stories.nlargest(5, "articles")
print(largest.to_string(), end="\n\n")

# Vectors have unit length, so a dot product is a cosine.
first = np.argmax(articles["story"] == largest.index[0])
articles["cosine"] = vectors @ vectors[first]
print(articles.nlargest(5, "cosine")[["cosine", "source", "title"]].to_string(index=False))
