"""The gist route: GloVe over entities and themes, SIF, and the Siamese head."""
