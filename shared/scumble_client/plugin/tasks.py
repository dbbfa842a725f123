"""Cooperative tasks, which keep long operations from blocking the editor's window.

An editor's API may be called only from its UI thread, so a task is a generator that runs there in short
steps. Each step yields one of:

- a float in [0, 1], the completed fraction of the current `ProgressRange`, or None for no change;
- a `ProgressRange`, which the following steps fill;
- a `ServerCall`, which runs on another thread;
- a `Delay`.
"""

from __future__ import annotations

import contextlib
import enum
import math
import threading
import time
from collections.abc import Callable, Generator
from concurrent.futures import Future, wait
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from ..client import Client, create_job_id
from ..errors import ScumbleError
from .connection import Connection

T = TypeVar("T")
PROGRESS_INTERVAL_SECONDS = 0.25


class TaskKind(enum.Enum):
    """At most one task of each kind runs at a time."""

    APPLY = enum.auto()
    SELECTION = enum.auto()
    PICK = enum.auto()
    PREVIEW = enum.auto()
    FULL_SIZE = enum.auto()
    STYLES = enum.auto()
    RANKING = enum.auto()
    THUMBNAILS = enum.auto()
    STYLE_SELECTION = enum.auto()
    PRESET = enum.auto()


@dataclass(frozen=True)
class ServerCall:
    """`function` receives the client and a job id. The `yield` returns its result or raises its exception."""

    function: Callable[[Client, str], Any]


@dataclass(frozen=True)
class Delay:
    seconds: float


class ProgressRange(NamedTuple):
    """A subrange of the progress bar's [0, 1]."""

    start: float
    end: float

    def interpolate(self, fraction: float) -> float:
        return self.start + fraction * (self.end - self.start)


Steps = Generator[float | ProgressRange | ServerCall | Delay | None, Any, T]


def ignore_progress(steps: Steps[T]) -> Steps[T]:
    """Run `steps`, which must yield only fractions, without moving the progress bar."""
    while True:
        try:
            next(steps)
        except StopIteration as stop:
            return stop.value
        yield None


class Scheduler:
    """The clock and the threads that tasks use. Tests substitute deterministic ones."""

    def get_time(self) -> float:
        return time.monotonic()

    def submit(self, function: Callable[[], Any]) -> Future[Any]:
        """Run `function` on a daemon thread, so that it never keeps the editor from quitting."""
        future: Future[Any] = Future()

        def run() -> None:
            try:
                future.set_result(function())
            except Exception as error:
                future.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        return future


class Task:
    def __init__(
        self, steps: Steps[None], connection: Connection, scheduler: Scheduler, guard: Callable[[], None]
    ) -> None:
        """`guard` is called before each step, and raises if the step would be unsafe."""
        self._steps, self._connection, self._scheduler, self._guard = steps, connection, scheduler, guard
        self._pending_call: Future[Any] | None = None
        self._resume_time = -math.inf
        self._job_id = ""
        self._range = ProgressRange(0, 1)
        self._is_cancelled = False
        self.is_finished = False
        self.progress = 0.0

    @property
    def is_waiting(self) -> bool:
        if self._pending_call is not None:
            return not self._pending_call.done()
        return self._scheduler.get_time() < self._resume_time

    def advance(self) -> None:
        """Run one step, unless the task is waiting. An exception finishes the task and propagates."""
        call = self._pending_call
        if self.is_finished or self.is_waiting:
            return
        self._pending_call, self.is_finished = None, True
        self._guard()
        with contextlib.suppress(StopIteration):
            error = call.exception() if call else None
            step = self._steps.throw(error) if error else self._steps.send(call.result() if call else None)
            self.is_finished = self._is_cancelled  # a step may cancel its own task
            if isinstance(step, ServerCall):
                self._start_call(step)
            elif isinstance(step, Delay):
                self._resume_time = self._scheduler.get_time() + step.seconds
            elif isinstance(step, ProgressRange):
                self._range, self.progress = step, step.start
            elif step is not None:
                self.progress = self._range.interpolate(step)

    def cancel(self) -> None:
        """Finish the task, and cancel its job on the server if it has one."""
        self.is_finished = self._is_cancelled = True
        job_id, client = self._job_id, self._connection.client
        if self._pending_call and client:
            self._scheduler.submit(lambda: client.cancel(job_id))

    def _start_call(self, call: ServerCall) -> None:
        job_id = self._job_id = create_job_id()
        self.progress = self._range.start

        def send_request(client: Client) -> Any:
            # The task may have been cancelled while the server was starting.
            return None if self._is_cancelled else call.function(client, job_id)

        future = self._pending_call = self._scheduler.submit(lambda: self._connection.call(send_request))

        def poll_progress() -> None:
            while not wait([future], PROGRESS_INTERVAL_SECONDS).done:
                with contextlib.suppress(ScumbleError):
                    client = self._connection.client
                    if (fraction := client and client.progress(job_id)) and not future.done():
                        self.progress = self._range.interpolate(fraction)

        self._scheduler.submit(poll_progress)
