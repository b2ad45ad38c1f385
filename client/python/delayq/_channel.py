"""The connection that a client's callers share, and the rules for sending a command again."""

import asyncio

from ._connection import Connection
from ._errors import DelayqError, NotSentError, OutcomeUnknownError, RefusedError
from ._framing import Outcome
from ._servers import Servers, pauses


def _is_unavailable(outcome: Outcome) -> bool:
    return isinstance(outcome, RefusedError) and outcome.code == "unavailable"


def _may_repeat(outcome: Outcome, repeatable: bool) -> bool:
    if isinstance(outcome, OutcomeUnknownError):
        return repeatable
    return isinstance(outcome, NotSentError) or _is_unavailable(outcome)


class Channel:
    """Belongs to the event loop that it was made on."""

    def __init__(self, servers: Servers) -> None:
        self.loop = asyncio.get_running_loop()
        self._servers = servers
        self._connection: Connection | None = None
        self._dialling: asyncio.Task[Connection | DelayqError] | None = None

    async def exchange(
        self, commands: list[bytes], repeatable: list[bool], wait_s: float
    ) -> list[Outcome]:
        """Tries until the timeout. Only the end of the list goes again, which keeps its order."""
        deadline = self.loop.time() + self._servers.timeout_s
        latest = await self._try(commands, all(repeatable), wait_s)
        outcomes, first = latest[:], 0
        for pause_s in pauses():
            while latest and _may_repeat(latest[-1], repeatable[first + len(latest) - 1]):
                latest.pop()
            first += len(latest)
            if first == len(commands) or self.loop.time() + pause_s >= deadline:
                break
            await asyncio.sleep(pause_s)
            latest = await self._try(commands[first:], all(repeatable[first:]), wait_s)
            for place, outcome in enumerate(latest, first):
                # A later failure says nothing of an earlier try.
                is_unknown = isinstance(outcomes[place], OutcomeUnknownError)
                if isinstance(outcome, bytes) or not is_unknown:
                    outcomes[place] = outcome
        return outcomes

    async def close(self, at_once: bool = False) -> None:
        if self._dialling and not self._dialling.done():
            self._dialling.cancel()
            await asyncio.wait([self._dialling])
        if connection := self._connection:
            connection.close()
            if at_once:
                connection.abort("the call was cancelled")
            await asyncio.wait([connection.broken])

    async def _try(self, commands: list[bytes], repeatable: bool, wait_s: float) -> list[Outcome]:
        connection = await self._connect()
        if isinstance(connection, DelayqError):
            return [connection] * len(commands)
        limit_s = self._servers.silence_s if repeatable else self._servers.timeout_s
        outcomes = await connection.send(commands, limit_s + wait_s)
        if _is_unavailable(outcomes[-1]):
            self._servers.leave(connection)
        return outcomes

    async def _connect(self) -> Connection | DelayqError:
        if self._connection and self._connection.is_open:
            return self._connection
        if not self._dialling or self._dialling.done():
            self._dialling = self.loop.create_task(self._dial())
        dialling = self._dialling
        await asyncio.wait([dialling])
        if dialling.cancelled():
            return NotSentError("nothing was sent: the client was closed")
        found = dialling.result()
        if isinstance(found, Connection) and not found.is_open:
            return NotSentError(f"nothing was sent: {found.address} has gone")
        return found

    async def _dial(self) -> Connection | DelayqError:
        try:
            self._connection = await self._servers.dial()
        except DelayqError as error:
            return error
        return self._connection
