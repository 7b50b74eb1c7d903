"""Run each learner's tasks on an executor, so that one learner's failure leaves the rest."""

import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from dataclasses import dataclass, field
from typing import Any, TypeAlias, TypeVar

from monitor.errors import cause_of

Result = TypeVar("Result")
Task: TypeAlias = Callable[[], Any]
Progress: TypeAlias = Callable[[int, int], None]
"""Takes the number of tasks that are over, and the number in all."""

LATE = "did not finish in time"


@dataclass
class Dispatcher:
    executor: Executor
    deadline: float | None = None
    """On the clock of `time.monotonic`."""
    progress: Progress | None = None
    total: int = 0
    """How many tasks will have been given to `run` in the end."""
    over: int = 0
    failures: dict[str, str] = field(default_factory=dict)

    def run(self, jobs: Mapping[str, Sequence[Task]], wary: bool = False) -> dict[str, list[Any]]:
        """The results, in order, of each job whose tasks all succeed. The rest go in `failures`.

        When wary, a job's first task has to succeed before its others are submitted. A job that
        hangs then holds one worker, and not all of them.
        """
        results: dict[str, dict[int, Any]] = {name: {} for name in jobs}
        pending: dict[Future[Any], tuple[str, int]] = {}

        def fail(name: str, cause: str) -> None:
            self.failures[name] = cause
            self._advance(len(jobs[name]) - len(results.pop(name)))
            for future in [future for future, (owner, _) in pending.items() if owner == name]:
                future.cancel()
                del pending[future]

        def submit(name: str, indices: range) -> None:
            try:
                for index in indices:
                    pending[self.executor.submit(jobs[name][index])] = (name, index)
            except RuntimeError as error:  # The executor is broken, or shut down.
                fail(name, cause_of(error))

        try:
            for name, tasks in jobs.items():
                if self._seconds_left() != 0:
                    submit(name, range(1 if wary else len(tasks)))
            while done := wait(pending, self._seconds_left(), FIRST_COMPLETED).done:
                future = done.pop()
                name, index = pending.pop(future)
                if cause := _cause_of_failure(future):
                    fail(name, cause)
                    continue
                results[name][index] = future.result()
                self._advance(1)
                if wary and index == 0:
                    submit(name, range(1, len(jobs[name])))
        finally:
            for name in [name for name, parts in results.items() if len(parts) < len(jobs[name])]:
                fail(name, LATE)
        return {name: [parts[at] for at in sorted(parts)] for name, parts in results.items()}

    def result(self, name: str, future: Future[Result]) -> Result | None:
        """Wait for a task that was submitted earlier. A failure goes in `failures`."""
        done = wait([future], self._seconds_left()).done
        if cause := _cause_of_failure(future) if done else LATE:
            future.cancel()
            self.failures[name] = cause
            return None
        return future.result()

    def _seconds_left(self) -> float | None:
        return None if self.deadline is None else seconds_until(self.deadline)

    def _advance(self, tasks: int) -> None:
        self.over += tasks
        if self.progress and self.total:
            self.progress(self.over, self.total)


def seconds_until(deadline: float) -> float:
    """On the monotonic clock, and 0 once it has passed."""
    return max(0.0, deadline - time.monotonic())


def _cause_of_failure(future: Future[Any]) -> str | None:
    if future.cancelled():
        return "was cancelled"
    error = future.exception()
    return None if error is None else cause_of(error)
