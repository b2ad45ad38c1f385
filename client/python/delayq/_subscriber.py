"""A worker's connection: it subscribes, renews leases, and comes back after each break.

It runs on the background loop, so that no handler can hold up a renewal.
"""

import asyncio
from collections.abc import Callable
from datetime import timedelta

from . import _background, _words
from ._connection import Connection
from ._errors import DelayqError
from ._framing import Outcome
from ._leases import Answer, Lease, Leases, log
from ._results import Job
from ._servers import Servers, is_passing, pauses

_RENEWALS_PER_LEASE = 3
_RENEW_EVERY_S_MAX = 1.0


class Subscriber:
    """`start` gets the jobs to run. `answer` and `stop` may be called from any thread."""

    def __init__(
        self, servers: Servers, queue: str, concurrency: int, lease: timedelta,
        timeout: timedelta | None, start: Callable[[list[Lease]], object],
    ) -> None:
        self._servers, self._queue, self._start = servers, _words.queue(queue), start
        lease_s = _words.seconds("the lease", lease)
        self._settings = f"lease={_words.when(lease)} meta=yes"
        self._prefetch = concurrency  # as the daemon was last told
        self._renew_every_s = min(lease_s / _RENEWALS_PER_LEASE, _RENEW_EVERY_S_MAX)
        self._timeout_s = None if timeout is None else _words.seconds("the timeout", timeout)
        self._loop = _background.loop()
        self._leases = Leases(concurrency)
        self._connection: Connection | None = None
        self._answers: list[tuple[Lease, Answer]] = []
        self._is_step_due = False
        self._refusal: DelayqError | None = None
        self._idle = asyncio.Event()  # stopping, and no handler runs
        self._settled = asyncio.Event()  # and the daemon has every answer

    def answer(self, lease: Lease, answer: Answer) -> None:
        self._answers.append((lease, answer))
        self._step_soon()

    def stop(self) -> None:
        self._loop.call_soon_threadsafe(self._stop)

    async def run(self) -> None:
        """Returns after `stop`, once the jobs that had started are answered."""
        connecting = self._loop.create_task(self._stay_connected())
        try:
            await self._idle.wait()
            await asyncio.wait_for(self._settled.wait(), self._servers.timeout_s)
        except asyncio.TimeoutError:
            log.warning("Some answers did not reach the daemon, so their jobs will come again")
        finally:
            connecting.cancel()
            if connection := self._connection:
                self._connection = None
                await connection.send([b"QUIT\r\n"], self._servers.silence_s)
                connection.close()
        if self._refusal:
            raise self._refusal

    async def _stay_connected(self) -> None:
        waits, is_reported = pauses(), False
        while True:
            try:
                connection = await self._servers.dial()
                await self._attach(connection)
                if is_reported:
                    log.info("The worker for %s is connected again", self._queue)
                waits, is_reported = pauses(), False
                while not (await asyncio.wait([connection.broken], timeout=self._renew_every_s))[0]:
                    self._leases.renew(self._send)
                    self._send("PING")
                why = f"{connection.address}: {connection.broken.result()}"
            except DelayqError as error:
                why = str(error)
                if not is_passing(error):
                    self._refusal = error
                    self._stop()
            if self._connection:
                self._servers.leave(self._connection)
                self._connection.abort(why)
                self._connection = None
            self._leases.disconnect()
            if not is_reported and not self._refusal:
                log.warning("The worker for %s has no connection: %s", self._queue, why)
            is_reported = True
            await asyncio.sleep(next(waits))

    async def _attach(self, connection: Connection) -> None:
        self._connection = connection
        connection.on_job = self._on_job
        # Answers go first, so that the jobs which they end are not delivered again.
        self._leases.renew(self._send)
        if not self._leases.is_stopping:
            command = f"{self._subscription()}\r\n".encode()
            [outcome] = await connection.send([command], self._servers.silence_s)
            if isinstance(outcome, DelayqError):
                raise outcome

    def _subscription(self) -> str:
        self._prefetch = self._leases.prefetch
        if self._leases.running and not self._prefetch:
            return f"UNSUB {self._queue}"
        return f"SUB {self._queue} prefetch={self._prefetch:d} {self._settings}"

    def _resize(self, connection: Connection) -> None:
        def on_reply(outcome: Outcome) -> None:
            if isinstance(outcome, DelayqError):
                connection.abort(str(outcome))

        if self._leases.is_stopping or self._leases.prefetch == self._prefetch:
            return
        if self._leases.prefetch < self._prefetch:
            self._leases.release_waiting()
        self._send(self._subscription(), on_reply)

    def _send(self, line: str, on_reply: Callable[[Outcome], None] | None = None) -> None:
        def on_answered(answered: "asyncio.Future[list[Outcome]]") -> None:
            if on_reply:
                on_reply(answered.result()[0])
                self._step()

        if self._connection:
            sent = self._connection.send([f"{line}\r\n".encode()], self._servers.silence_s)
            sent.add_done_callback(on_answered)

    def _on_job(self, tag: str, job: Job) -> None:
        self._leases.add(tag, job)
        self._step_soon()

    def _stop(self) -> None:
        if not self._leases.is_stopping:
            self._leases.is_stopping = True
            self._send(f"UNSUB {self._queue}")
            self._leases.release_waiting()
            self._step()

    def _time_out(self, lease: Lease) -> None:
        why = f"timed out after {self._timeout_s:g} s"
        log.warning("%s %s", lease.job, why)
        self._leases.answer(lease, Answer("NACK", _words.reason(why)))
        lease.job.timed_out = True
        if lease.interrupt:
            lease.interrupt()
        self._step()

    def _step_soon(self) -> None:
        if not self._is_step_due:
            self._is_step_due = True
            self._loop.call_soon_threadsafe(self._step)

    def _step(self) -> None:
        self._is_step_due = False
        answers = self._answers[:]
        del self._answers[:len(answers)]
        for lease, answer in answers:
            self._leases.answer(lease, answer)
        if self._connection and self._connection.is_open:
            # This goes first, or a job that is released would come straight back.
            self._resize(self._connection)
            self._leases.flush(self._send)
        if started := self._leases.start():
            if self._timeout_s:
                for lease in started:
                    timer = self._loop.call_later(self._timeout_s, self._time_out, lease)
                    lease.on_answer = timer.cancel
            self._start(started)
        if self._leases.is_stopping and not self._leases.running:
            self._idle.set()
            if self._leases.is_settled:
                self._settled.set()
