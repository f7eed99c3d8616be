"""The GDELT 2.0 feed and its tables."""
