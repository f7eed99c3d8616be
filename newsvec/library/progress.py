"""A progress bar on standard error, which appears only when work is long."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from numba.core.event import Event, Listener, install_listener
from tqdm import tqdm

Advance = Callable[[int], None]
"""Takes the amount of work that has just been done."""

_PATIENCE_SECONDS = 2.0
_FORMAT = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"


@contextmanager
def progress_bar(label: str, total: int, *, shown: bool) -> Iterator[Advance]:
    """Follow `total` units of work. The bar also says when it waits for Numba's compiler."""
    options = {"bar_format": _FORMAT, "delay": _PATIENCE_SECONDS, "miniters": 0, "leave": False}
    with tqdm(desc=label, total=total, disable=not shown, **options) as bar:

        def advance(done: int, doing: str = label) -> None:
            bar.set_description_str(doing, refresh=False)
            bar.update(done)

        class Compiling(Listener):
            def on_start(self, event: Event) -> None:
                advance(0, "Compiling newsvec, for its first use only")

            on_end = on_start

        with install_listener("numba:compile", Compiling()):
            yield advance
