import signal
import time

import pytest

from mmq_sc.core import progress
from mmq_sc.core.parallel import Workers


def test_results_keep_the_order_of_the_tasks():
    def slow_first(task):
        time.sleep(0.02 * (task == 0))
        return task

    with Workers(2) as workers:
        assert list(workers.map(slow_first, range(100), batch=3)) == list(range(100))


def test_an_interrupt_drops_the_waiting_tasks():
    started = []

    def task(number):
        started.append(number)
        if number == 3:
            signal.raise_signal(signal.SIGINT)
        time.sleep(0.01)

    with pytest.raises(KeyboardInterrupt), Workers(2) as workers:
        list(workers.map(task, range(1000)))
    time.sleep(0.1)
    assert len(started) < 50


def test_a_watcher_sees_progress_and_can_cancel():
    seen = []

    def watcher(*state):
        seen.append(state)
        if len(seen) == 2:
            raise InterruptedError

    with pytest.raises(InterruptedError), progress.watch(watcher), Workers(1) as workers:
        list(workers.map(str, range(5), label="Work"))
    assert seen == [("Work", 1, 5), ("Work", 2, 5)]


def test_lasting_work_shows_a_bar(monkeypatch, capsys):
    monkeypatch.setattr(progress, "QUIET_SECONDS", -1)
    list(Workers(1).map(str, range(5), label="Counting"))
    assert "Counting" in capsys.readouterr().err


@pytest.mark.parametrize("n_jobs", [0, -2, 1.5, "2"])
def test_bad_n_jobs(n_jobs):
    with pytest.raises(ValueError, match="n_jobs"):
        Workers(n_jobs)
