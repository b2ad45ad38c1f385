"""One socket, on which any number of tasks pipeline their commands."""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import NamedTuple, cast

from ._errors import OutcomeUnknownError, RefusedError
from ._framing import Outcome, Reader
from ._results import Job


class _Pending(NamedTuple):
    size: int
    outcomes: list[Outcome]
    answered: "asyncio.Future[list[Outcome]]"
    timer: asyncio.TimerHandle


class Connection(asyncio.Protocol):
    """Once broken, it stays so."""

    def __init__(self, address: str) -> None:
        self.address = address
        self.is_open = True
        self.on_job: Callable[[str, Job], None] | None = None
        self._loop = asyncio.get_running_loop()
        self.broken: asyncio.Future[str] = self._loop.create_future()
        self._transport: asyncio.Transport | None = None
        self._reader = Reader()
        self._unsent: list[bytes] = []
        self._pending: deque[_Pending] = deque()

    def send(self, commands: list[bytes], limit_s: float) -> "asyncio.Future[list[Outcome]]":
        """An outcome for each. Replies come in order, so a late one breaks the connection."""
        answered = self._loop.create_future()
        timer = self._loop.call_later(limit_s, self.abort, f"no reply in {limit_s:.3g} s")
        self._pending.append(_Pending(len(commands), [], answered, timer))
        if self.broken.done():
            self.abort(self.broken.result())
            return answered
        if not self._unsent:
            self._loop.call_soon(self._flush)
        self._unsent += commands
        return answered

    def close(self) -> None:
        """Takes no more commands, and closes once those that were sent have their replies."""
        self.is_open = False
        if not self._pending:
            self.abort("the connection was closed")

    def abort(self, why: str) -> None:
        self.is_open = False
        if not self.broken.done():
            self.broken.set_result(why)
        if self._transport:
            self._transport.abort()
        message = f"the command may or may not have taken effect: {self.address}: {why}"
        while self._pending:
            self._settle(OutcomeUnknownError(message))

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self._transport = None
        self.abort(str(exc or "the daemon closed the connection"))

    def data_received(self, data: bytes) -> None:
        try:
            for frame in self._reader.feed(data):
                if isinstance(frame, tuple):
                    if self.on_job:
                        self.on_job(*frame)
                elif self._pending:
                    self._settle(frame)
                else:
                    # A daemon that turns a connection away says why.
                    is_refusal = isinstance(frame, RefusedError)
                    raise ValueError(frame if is_refusal else "a reply came that nothing asked for")
        except ValueError as error:
            self.abort(str(error))
        if not self.is_open:
            self.close()

    def _settle(self, outcome: Outcome) -> None:
        size, outcomes, answered, timer = self._pending[0]
        outcomes.append(outcome)
        if len(outcomes) == size:
            self._pending.popleft()
            timer.cancel()
            if not answered.done():
                answered.set_result(outcomes)

    def _flush(self) -> None:
        if self._transport and not self.broken.done():
            self._transport.write(b"".join(self._unsent))
        self._unsent.clear()
