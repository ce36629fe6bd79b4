"""Progress of long work, shown as a bar or handed to a front end."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Watcher = Callable[[str, int, int], None]

QUIET_SECONDS = 1.0

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watch(watcher: Watcher) -> Iterator[None]:
    """Send this thread's progress to ``watcher(label, done, total)``, which may raise to cancel the work."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


@contextmanager
def track(label: str | None, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function that counts finished units. A bar appears only if the work is labelled and lasts."""
    watcher, started, done, bar = _watcher.get(), time.monotonic(), 0, None

    def advance(units: int) -> None:
        nonlocal done, bar
        done += units
        if label is None:
            return
        if watcher is not None:
            watcher(label, done, total)
        elif bar is not None:
            bar.update(units)
        elif done < total and time.monotonic() - started > QUIET_SECONDS:
            from tqdm.auto import tqdm

            bar = tqdm(desc=label, total=total, initial=done, leave=False)

    try:
        yield advance
    finally:
        if bar is not None:
            bar.close()
