"""Run one function over many tasks, on threads or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache, partial
from numbers import Integral
from typing import Any, Self, TypeVar

from .progress import track

Task = TypeVar("Task")
Result = TypeVar("Result")


@cache
def usable_cores() -> int:
    """Count the cores that this process may use, within its affinity and its container's quota."""
    from joblib import cpu_count

    return int(cpu_count())


@dataclass
class Workers:
    """Where tasks run: ``n_jobs`` threads (all usable cores for ``None`` or -1), or a Dask ``client``.

    Use it in a ``with`` block. Results always come in the order of the tasks, so that reductions do
    not depend on who did the work.
    """

    n_jobs: int | None = None
    client: Any = None
    _threads: ThreadPoolExecutor | None = field(default=None, init=False, repr=False)

    def __post_init__(self) -> None:
        if self.n_jobs in (None, -1):
            self.n_threads = usable_cores()
        elif isinstance(self.n_jobs, Integral) and self.n_jobs >= 1:
            self.n_threads = int(self.n_jobs)
        else:
            raise ValueError(f"n_jobs must be a positive integer, or None for all cores, not {self.n_jobs!r}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._threads is not None:
            # Not waiting is what makes Ctrl-C prompt; tasks write nothing that outlives them.
            self._threads.shutdown(wait=False, cancel_futures=True)
            self._threads = None

    def map(
        self,
        function: Callable[[Task], Result],
        tasks: Sequence[Task],
        *,
        label: str | None = None,
        batch: int = 1,
        local: bool = False,
    ) -> Iterator[Result]:
        """Yield ``function(task)`` for each task.

        ``label`` names the progress bar. ``batch`` tasks go to a worker at a time, which pays when each
        takes under a millisecond. ``local`` keeps work on this machine's threads even with a client.
        """
        batches = [tasks[start : start + batch] for start in range(0, len(tasks), batch)]
        run = partial(_run_batch, function)
        if self.client is not None and not local:
            finished = self._on_cluster(run, batches)
        elif self.n_threads == 1 or len(batches) <= 1:
            finished = (run(tasks) for tasks in batches)
        else:
            finished = self._on_threads(run, batches)
        with track(label, len(tasks)) as advance:
            for results in finished:
                advance(len(results))
                yield from results

    def _on_threads(self, run: Callable[..., list[Result]], batches: list[Any]) -> Iterator[list[Result]]:
        self._threads = self._threads or ThreadPoolExecutor(self.n_threads, thread_name_prefix="mmq_sc")
        return _in_order(partial(self._threads.submit, run), batches, ahead=8 * self.n_threads)

    def _on_cluster(self, run: Callable[..., list[Result]], batches: list[Any]) -> Iterator[list[Result]]:
        # Binding the batch hides it from Dask, which would otherwise walk it for task graphs.
        def submit(tasks: Any) -> Any:
            return self.client.submit(partial(run, tasks), pure=False)

        return _in_order(submit, batches, ahead=8 * max(sum(self.client.nthreads().values()), 8))


def _run_batch(function: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
    return [function(task) for task in tasks]


def _in_order(submit: Callable[[Any], Any], batches: list[Any], ahead: int) -> Iterator[Any]:
    """Keep a bounded number of batches in flight, so that waiting results cannot fill the memory."""
    pending: deque[Any] = deque()
    try:
        for tasks in batches:
            pending.append(submit(tasks))
            if len(pending) >= ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
