"""The GDELT 2.0 feed: polling, downloads and retries."""
