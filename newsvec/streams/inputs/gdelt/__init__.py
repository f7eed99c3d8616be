"""The GDELT 2.0 feed: polling, downloads, retries, and the ledger of what was taken."""
