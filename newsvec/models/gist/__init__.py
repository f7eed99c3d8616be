"""The gist route: GloVe over the period's terms, pooled by SIF and by the Siamese head."""
