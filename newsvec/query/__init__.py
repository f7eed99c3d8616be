"""Reads a deployment. `news.News` is the API that the command line, the web and Python share."""
