"""Fills a catalog without a thread, for tests and benchmarks."""

from threading import Event


def catch_up(catalog):
    """Follow the topics until all that has been published is taken in. A failure is raised."""

    class CaughtUp(Event):
        def wait(self, timeout=None):
            assert catalog.problem is None, catalog.problem
            catalog.keep_current()
            if not catalog.behind:
                self.set()

    catalog.follow(CaughtUp())
