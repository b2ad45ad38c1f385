"""The blocking client and the asyncio one: two faces of the same commands."""

import asyncio
import inspect
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable, Iterator
from datetime import timedelta
from functools import partial
from typing import Any, Concatenate, ParamSpec, TypeVar

from . import _background, _words, commands
from ._channel import Channel
from ._errors import DelayqError, NotSentError, RefusedError
from ._framing import Outcome
from ._results import Job
from ._servers import File, Servers
from ._subscriber import Subscriber
from ._workers import HandleHook, work_on_tasks, work_on_threads
from .commands import Command, Pages, PutHook

T = TypeVar("T")
P = ParamSpec("P")
Method = TypeVar("Method", bound=Callable[..., object])

_PART_COMMANDS_MAX = 4096
_PART_BYTES_MAX = 4 * 1024 * 1024
_LEASE = timedelta(seconds=30)


class _Base:
    def __init__(
        self,
        server: str | None = None,
        *,
        token: str | None = None,
        token_file: File | None = None,
        ca_file: File | None = None,
        timeout: timedelta = timedelta(seconds=10),
        on_put: PutHook | None = None,
        on_handle: HandleHook | None = None,
    ) -> None:
        """Connects when first needed. What is left out comes from the DELAYQ_* variables.

        `on_put(queue, headers)` may add headers to each job that is put, and `on_handle(job)`
        gives a context manager for each handler to run in.
        """
        timeout_s = _words.seconds("the timeout", timeout)
        self._servers = Servers(server, token, token_file, ca_file, timeout_s)
        self._on_put, self._on_handle = on_put, on_handle
        self._channels: dict[asyncio.AbstractEventLoop, Channel] = {}

    def _channel(self) -> Channel:
        """One for each loop, and so a new one after a fork."""
        loop = asyncio.get_running_loop()
        if loop not in self._channels:
            for ended in [each for each in list(self._channels) if each.is_closed()]:
                self._channels.pop(ended, None)
            self._channels[loop] = Channel(self._servers)
        return self._channels[loop]

    async def _exchange(self, batch: list[Command[T]], encoded: list[bytes]) -> list[Outcome]:
        """Sends a part at a time, so that a long batch holds up no other caller."""
        wait_s = max(command.wait_s for command in batch)
        # Another caller's command would end the wait of a TAKE.
        channel = Channel(self._servers) if wait_s else self._channel()
        outcomes: list[Outcome] = []
        try:
            while (first := len(outcomes)) < len(batch):
                end, size = first, 0
                for each in encoded[first:first + _PART_COMMANDS_MAX]:
                    end, size = end + 1, size + len(each)
                    if size > _PART_BYTES_MAX:
                        break
                repeatable = [command.repeatable for command in batch[first:end]]
                outcomes += await channel.exchange(encoded[first:end], repeatable, wait_s)
                if not isinstance(outcomes[-1], (bytes, RefusedError)):
                    unsent = NotSentError(f"nothing was sent after this: {outcomes[-1]}")
                    outcomes += [unsent] * (len(batch) - end)
        finally:
            if wait_s:
                await channel.close(at_once=True)
        return outcomes

    async def _close(self) -> None:
        await self._channel().close()


def _results(batch: list[Command[T]], outcomes: list[Outcome]) -> list[T]:
    results: list[Any] = []
    errors = []
    for command, outcome in zip(batch, outcomes):
        try:
            if isinstance(outcome, DelayqError):
                raise outcome.with_traceback(None)
            results.append(command.decode(outcome))
        except DelayqError as error:
            results.append(error)
            errors.append(error)
    if errors:
        # Callers that waited for the same dial have the same error, so each gets a copy.
        first = type(errors[0])(*errors[0].args)
        first.results = results
        raise first
    return results


def _described(build: Callable[..., object], method: Method) -> Method:
    """For help() and for mocks: the method has the command's name, text and parameters."""
    own = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    parameters = inspect.signature(build).parameters.values()
    setattr(method, "__signature__", inspect.Signature([own, *parameters]))
    method.__name__, method.__doc__ = build.__name__.rstrip("_"), build.__doc__
    return method


def _blocking(build: Callable[P, Command[T]]) -> Callable[Concatenate["Client", P], T]:
    def method(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self.batch([build(*args, **kwargs)])[0]

    return _described(build, method)


def _blocking_pages(
    build: Callable[P, Pages[T]]
) -> Callable[Concatenate["Client", P], Iterator[T]]:
    def method(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> Iterator[T]:
        pages, cursor = build(*args, **kwargs), None
        while True:
            [(entries, cursor)] = self.batch([pages.page(cursor)])
            yield from entries
            if not cursor:
                return

    return _described(build, method)


def _awaited(
    build: Callable[P, Command[T]]
) -> Callable[Concatenate["AsyncClient", P], Coroutine[Any, Any, T]]:
    async def method(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return (await self.batch([build(*args, **kwargs)]))[0]

    return _described(build, method)


def _awaited_pages(
    build: Callable[P, Pages[T]]
) -> Callable[Concatenate["AsyncClient", P], AsyncIterator[T]]:
    async def method(self: "AsyncClient", /, *args: P.args, **kwargs: P.kwargs) -> AsyncIterator[T]:
        pages, cursor = build(*args, **kwargs), None
        while True:
            [(entries, cursor)] = await self.batch([pages.page(cursor)])
            for entry in entries:
                yield entry
            if not cursor:
                return

    return _described(build, method)


class Client(_Base):
    """Share it among threads: their calls are pipelined on one connection. It survives a fork."""

    def batch(self, batch: Iterable[Command[T]]) -> list[T]:
        """Sends many commands at once, in order. If any fails, see `DelayqError.results`."""
        batch = [*batch]
        encoded = commands.encode(batch, self._on_put)
        return _results(batch, _background.run(self._exchange(batch, encoded))) if batch else []

    def work(
        self,
        queue: str,
        handler: Callable[[Job], object],
        *,
        concurrency: int = 1,
        lease: timedelta = _LEASE,
        timeout: timedelta | None = None,
        stop: threading.Event | None = None,
    ) -> None:
        """Runs the handler for each job, on `concurrency` threads, until `stop` is set.

        Without `stop`, in the main thread, SIGTERM or SIGINT stops it. It returns once the
        handlers that had started have ended.
        """
        subscribe = partial(Subscriber, self._servers, queue, concurrency, lease, timeout)
        work_on_threads(subscribe, concurrency, handler, self._on_handle, stop)

    def close(self) -> None:
        """Waits for the calls in flight, and closes the connection. A later call opens another."""
        _background.run(self._close())

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    put = _blocking(commands.put)
    cancel = _blocking(commands.cancel)
    move = _blocking(commands.move)
    update = _blocking(commands.update)
    get = _blocking(commands.get)
    stats = _blocking(commands.stats)
    timeline = _blocking(commands.timeline)
    trends = _blocking(commands.trends)
    settings = _blocking(commands.settings)
    pause = _blocking(commands.pause)
    resume = _blocking(commands.resume)
    revive = _blocking(commands.revive)
    purge = _blocking(commands.purge)
    restore = _blocking(commands.restore)
    take = _blocking(commands.take)
    ack = _blocking(commands.ack)
    nack = _blocking(commands.nack)
    touch = _blocking(commands.touch)
    release = _blocking(commands.release)
    cluster = _blocking(commands.cluster)
    ping = _blocking(commands.ping)
    queues = _blocking_pages(commands.queues)
    endpoints = _blocking_pages(commands.endpoints)
    history = _blocking_pages(commands.history)
    dump = _blocking_pages(commands.dump)
    list = _blocking_pages(commands.list_)


class AsyncClient(_Base):
    """Share it among tasks: their calls are pipelined on one connection."""

    async def batch(self, batch: Iterable[Command[T]]) -> list[T]:
        """Sends many commands at once, in order. If any fails, see `DelayqError.results`."""
        batch = [*batch]
        encoded = commands.encode(batch, self._on_put)
        return _results(batch, await self._exchange(batch, encoded)) if batch else []

    async def work(
        self,
        queue: str,
        handler: Callable[[Job], Awaitable[object]],
        *,
        concurrency: int = 1,
        lease: timedelta = _LEASE,
        timeout: timedelta | None = None,
    ) -> None:
        """Runs the handler for each job, in up to `concurrency` tasks, until it is cancelled.

        It then waits for the handlers that had started. A second cancel cancels those too.
        """
        subscribe = partial(Subscriber, self._servers, queue, concurrency, lease, timeout)
        await work_on_tasks(subscribe, handler, self._on_handle)

    async def close(self) -> None:
        """Waits for the calls in flight, and closes the connection. A later call opens another."""
        await self._close()

    async def __aenter__(self) -> "AsyncClient":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    put = _awaited(commands.put)
    cancel = _awaited(commands.cancel)
    move = _awaited(commands.move)
    update = _awaited(commands.update)
    get = _awaited(commands.get)
    stats = _awaited(commands.stats)
    timeline = _awaited(commands.timeline)
    trends = _awaited(commands.trends)
    settings = _awaited(commands.settings)
    pause = _awaited(commands.pause)
    resume = _awaited(commands.resume)
    revive = _awaited(commands.revive)
    purge = _awaited(commands.purge)
    restore = _awaited(commands.restore)
    take = _awaited(commands.take)
    ack = _awaited(commands.ack)
    nack = _awaited(commands.nack)
    touch = _awaited(commands.touch)
    release = _awaited(commands.release)
    cluster = _awaited(commands.cluster)
    ping = _awaited(commands.ping)
    queues = _awaited_pages(commands.queues)
    endpoints = _awaited_pages(commands.endpoints)
    history = _awaited_pages(commands.history)
    dump = _awaited_pages(commands.dump)
    list = _awaited_pages(commands.list_)
