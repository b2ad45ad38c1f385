"""Runs handlers, on threads or as tasks, and answers each job by how its handler ended."""

import asyncio
import inspect
import queue
import signal
import threading
import traceback
from collections.abc import Awaitable, Callable, Iterator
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


def _answer_to(error: BaseException, job: Job) -> Answer:
    if isinstance(error, Snooze):
        return Answer("RELEASE", error.words)
    if isinstance(error, (RetryAfter, GiveUp)):
        return Answer("NACK", error.words)
    log.warning("%s failed", job, exc_info=error)
    reason = ", from ".join(
        "".join(traceback.format_exception_only(type(each), each)).strip()
        for each in (error, error.__cause__)
        if each is not None
    )
    return Answer("NACK", _words.reason(reason))


@contextmanager
def _stopping_on_signals(stop: Callable[[], None]) -> Iterator[None]:
    """A second signal does what it did before."""

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)

    def on_signal(*_: object) -> None:
        restore()
        stop()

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
            if on_handle:
                with on_handle(job):
                    result = handler(job)
            else:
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
            if on_handle:
                with on_handle(lease.job):
                    await handler(lease.job)
            else:
                await handler(lease.job)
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
