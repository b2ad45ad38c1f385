"""Runs handlers, on threads or as tasks, and answers each job by how its handler ended."""

import asyncio
import inspect
import os
import queue
import signal
import threading
import traceback
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import wait
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import TypeAlias

from . import _background, _words
from ._errors import GiveUp, RetryAfter, Snooze
from ._leases import ACK, RELEASE, Answer, Lease, log
from ._results import Job
from ._subscriber import Subscriber

HandleHook: TypeAlias = Callable[[Job], AbstractContextManager[object]]
Subscribe: TypeAlias = Callable[[Callable[[list[Lease]], object]], Subscriber]

_LOOK_EVERY_S = 0.05
_SIGNAL_LOOK_EVERY_S = 1.0
_NO_HOOK = nullcontext()


def _shown(reason: object) -> str:
    if isinstance(reason, BaseException):
        return "".join(traceback.format_exception_only(type(reason), reason)).strip()
    return "" if reason is None else str(reason)


def _reason(*causes: object) -> str:
    return _words.reason(", from ".join(filter(None, map(_shown, causes))))


def _answer_to(error: BaseException, job: Job) -> Answer:
    if isinstance(error, Snooze):
        return Answer("RELEASE", error.word)
    if isinstance(error, (RetryAfter, GiveUp)):
        return Answer("NACK", f"{error.word} {_reason(error.reason, error.__cause__)}")
    log.warning("%s failed", job, exc_info=error)
    return Answer("NACK", _reason(error, error.__cause__))


@contextmanager
def _stopping_on_signals(stop: Callable[[], None]) -> Iterator[None]:
    """A second signal does what it did before, and so does the first in a forked child."""
    pid = os.getpid()

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)

    def on_signal(number: int, _: object) -> None:
        restore()
        if os.getpid() == pid:
            stop()
        else:
            signal.raise_signal(number)

    before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    for number in before:
        signal.signal(number, on_signal)
    try:
        yield
    finally:
        restore()


def work_on_threads(
    subscribe: Subscribe, concurrency: int, handler: Callable[[Job], object],
    on_handle: HandleHook | None, stop: threading.Event | None,
) -> None:
    if inspect.iscoroutinefunction(handler):
        raise TypeError("an async handler needs AsyncClient")
    started: queue.SimpleQueue[Lease | None] = queue.SimpleQueue()

    def handle(job: Job) -> Answer:
        try:
            with on_handle(job) if on_handle else _NO_HOOK:
                result = handler(job)
            if inspect.iscoroutine(result):
                raise TypeError("the handler's work was never awaited: use AsyncClient")
            return ACK
        except BaseException as error:
            return _answer_to(error, job)

    def serve() -> None:
        while lease := started.get():
            if not lease.job.timed_out:
                subscriber.answer(lease, handle(lease.job))
            if lease.job.timed_out:
                return
        started.put(None)

    # A thread cannot be stopped, so one whose job has timed out is replaced.
    def add_thread() -> None:
        threading.Thread(target=serve, name="delayq-handler", daemon=True).start()

    def start(leases: list[Lease]) -> None:
        for lease in leases:
            lease.interrupt = add_thread
            started.put(lease)

    subscriber = subscribe(start)
    takes_signals = not stop and threading.current_thread() is threading.main_thread()
    with _stopping_on_signals(subscriber.stop) if takes_signals else nullcontext():
        running = asyncio.run_coroutine_threadsafe(subscriber.run(), _background.loop())
        try:
            for _ in range(concurrency):
                add_thread()
            while stop and not running.done():
                if stop.wait(_LOOK_EVERY_S):
                    subscriber.stop()
                    break
            # Python misses a signal that comes just before a wait, until that wait ends.
            while not wait([running], _SIGNAL_LOOK_EVERY_S).done:
                pass
            running.result()
        finally:
            running.cancel()
            started.put(None)


async def work_on_tasks(
    subscribe: Subscribe, handler: Callable[[Job], Awaitable[object]], on_handle: HandleHook | None
) -> None:
    loop = asyncio.get_running_loop()
    tasks: dict[Lease, asyncio.Task[None]] = {}

    async def handle(lease: Lease) -> None:
        answer = ACK
        try:
            with on_handle(lease.job) if on_handle else _NO_HOOK:
                # A plain function has done its work by now, and must not be retried for that.
                if inspect.isawaitable(result := handler(lease.job)):
                    await result
        except asyncio.CancelledError as error:
            is_ours = is_stopping or lease.job.timed_out
            answer = RELEASE if is_ours else _answer_to(error, lease.job)
        except BaseException as error:
            answer = _answer_to(error, lease.job)
        del tasks[lease]
        subscriber.answer(lease, answer)

    def interrupt(lease: Lease) -> None:
        # Behind the task's first step: one that is cancelled before it would never answer.
        if task := tasks.get(lease):
            loop.call_soon(task.cancel)

    def start(leases: list[Lease]) -> None:
        for lease in leases:
            tasks[lease] = loop.create_task(handle(lease))

    def hand_over(leases: list[Lease]) -> None:
        for lease in leases:
            lease.interrupt = partial(loop.call_soon_threadsafe, interrupt, lease)
        loop.call_soon_threadsafe(start, leases)

    is_stopping = False
    subscriber = subscribe(hand_over)
    run = asyncio.run_coroutine_threadsafe(subscriber.run(), _background.loop())
    running = asyncio.wrap_future(run)
    try:
        await asyncio.shield(running)
    except asyncio.CancelledError:
        is_stopping = True
        subscriber.stop()
        try:
            await running
        finally:
            for task in tasks.values():
                task.cancel()
        raise
