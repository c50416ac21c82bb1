"""Jobs: coroutines that await passes and tasks, and that share them.

A solver is written as if it were alone: ``sums = await Pass(...)``. An executor advances every job until all
are waiting, and serves all the passes that they wait for with one read of the store. So more gammas, models
or trials add arithmetic, not reads.
"""

from collections.abc import Awaitable, Callable, Coroutine, Generator, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any


@dataclass(eq=False)
class Remote[Result]:
    """A value that stays on the workers. It serves only as an argument of a Call, alone or in lists."""

    handle: Any
    """The value itself on threads, and its future on a cluster."""


@dataclass(eq=False)
class Cost:
    seconds: float = 0.0
    """Of one core's time. A pass counts the whole of each read, however many share it."""


@dataclass(eq=False)
class Request:
    """Something that only an executor can do. Awaiting it gives its result."""

    title: str = field(default="Solving", kw_only=True)
    keep: bool = field(default=False, kw_only=True)
    """Leave the result on the workers, and give a Remote."""
    cost: Cost = field(default_factory=Cost, init=False)
    done: bool = field(default=False, init=False)
    result: Any = field(default=None, init=False)

    def resolve(self, result: Any, seconds: float = 0.0) -> None:
        self.done = True
        self.result = result
        self.cost.seconds = seconds

    def __await__(self) -> Generator[list[Request], None, Any]:
        while not self.done:
            yield [self]
        return self.result


class Call(Request):
    """One task: ``function(*arguments)``."""

    def __init__(self, function: Callable[..., Any], *arguments: Any, **options: Any) -> None:
        super().__init__(**options)
        self.function = function
        self.arguments = arguments


class Lull(Request):
    """Ends when every job has finished or waits for a lull, however their tasks were ordered."""


class Job[Result]:
    """Runs an awaitable once, however many await it."""

    def __init__(self, awaitable: Awaitable[Result]) -> None:
        self._steps: Generator[Any, None, Result] | None = awaitable.__await__()
        self.result: Result
        self._costs: set[Cost] = set()

    @property
    def seconds(self) -> float:
        """One core's time for all that this job has waited for, shared or not."""
        return sum(cost.seconds for cost in self._costs)

    def advance(self) -> list[Request]:
        """Go as far as possible, and return what is waited for: nothing, once the result is there."""
        if self._steps is None:
            return []
        try:
            waiting = next(self._steps)
        except StopIteration as stop:
            self._steps = None
            self.result = stop.value
            return []
        self._costs.update(request.cost for request in waiting)
        return waiting

    def __await__(self) -> Generator[list[Request], None, Result]:
        while waiting := self.advance():
            yield waiting
        return self.result


class Together[Result]:
    """Await several things at once, for the list of their results."""

    def __init__(self, awaitables: Iterable[Awaitable[Result]]) -> None:
        self._jobs = [Job(awaitable) for awaitable in awaitables]

    def __await__(self) -> Generator[list[Request], None, list[Result]]:
        while waiting := [request for job in self._jobs for request in job.advance()]:
            yield waiting
        return [job.result for job in self._jobs]


class Shared:
    """Jobs by what they compute, so that cells which need the same thing wait for the same job."""

    def __init__(self) -> None:
        self._jobs: dict[Hashable, Job[Any]] = {}

    def __call__[Result](
        self, function: Callable[..., Coroutine[Any, Any, Result]], *arguments: Any
    ) -> Job[Result]:
        key = (function, *arguments)
        if key not in self._jobs:
            self._jobs[key] = Job(function(*arguments))
        return self._jobs[key]

    def clear(self) -> None:
        """Let go of the results. Jobs refer to this in turn, so they would wait for the garbage collector."""
        self._jobs.clear()


def _fetched(value: Any) -> Any:
    if isinstance(value, Remote):
        return value.handle
    return [_fetched(item) for item in value] if type(value) is list else value


def run_here[Result](awaitable: Awaitable[Result]) -> Result:
    """Run a job that awaits only Calls on values that are here, in this thread."""
    job = Job(awaitable)
    while waiting := job.advance():
        for call in dict.fromkeys(waiting):
            assert isinstance(call, Call)
            result = call.function(*map(_fetched, call.arguments))
            call.resolve(Remote(result) if call.keep else result)
    return job.result
