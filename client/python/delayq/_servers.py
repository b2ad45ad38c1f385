"""A daemon, or the nodes of a cluster: which to dial, what to show it, and how long to wait."""

import asyncio
import os
import random
import re
import ssl
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TypeAlias

from ._connection import Connection
from ._errors import DelayqError, NotSentError, RefusedError

File: TypeAlias = str | os.PathLike[str]

# With other nodes to turn to, one that is silent for so long is left.
_DIAL_S_MAX = 2.0
_SILENCE_S_MAX = 3.0
_PAUSE_S_MIN, _PAUSE_S_MAX = 0.004, 1.0
_ADDRESS = re.compile(r"unix:(.+)|(tls://)?(\[[^\]\s]+\]|[\w.-]+):(\d{1,5})")
_PORT_MAX = 65535


def pauses() -> Iterator[float]:
    """Seconds that double, with jitter so that many clients do not come back in step."""
    pause_s = _PAUSE_S_MIN
    while True:
        yield random.uniform(pause_s / 2, pause_s)
        pause_s = min(pause_s * 2, _PAUSE_S_MAX)


def is_passing(error: DelayqError) -> bool:
    """Whether a failure to connect or subscribe may go away by itself."""
    return not isinstance(error, RefusedError) or error.code in ("unavailable", "full")


def _parse(address: str) -> re.Match[str]:
    parts = _ADDRESS.fullmatch(address.strip())
    if not parts or not (parts[1] or 0 < int(parts[4]) <= _PORT_MAX):
        raise ValueError(f"a server is HOST:PORT, tls://HOST:PORT or unix:PATH, not {address!r}")
    return parts


def _checked(token: str, source: object) -> str:
    if not re.fullmatch(r"[\w.~+/=-]+", token, re.ASCII):
        raise ValueError(f"{source} must hold a token: one word of letters, digits and -._~+/=")
    return token


class Servers:
    def __init__(
        self, server: str | None, token: str | None, token_file: File | None, ca_file: File | None,
        timeout_s: float,
    ) -> None:
        server = server or os.environ.get("DELAYQ_SERVER") or "127.0.0.1:7733"
        self._addresses = [_parse(each) for each in server.split(",")]
        self._first = 0
        if token is None and token_file is None:
            token, token_file = os.environ.get("DELAYQ_TOKEN"), os.environ.get("DELAYQ_TOKEN_FILE")
        self._token = _checked(token.strip(), "token or DELAYQ_TOKEN") if token else None
        self._token_file = token_file
        self._greeting()
        self._tls = None
        if any(each[2] for each in self._addresses):
            ca_file = ca_file or os.environ.get("DELAYQ_CA_FILE") or None
            self._tls = ssl.create_default_context(cafile=ca_file)
        self.has_several = len(self._addresses) > 1
        self.timeout_s = timeout_s
        self.silence_s = min(timeout_s, _SILENCE_S_MAX) if self.has_several else timeout_s

    async def dial(self) -> Connection:
        """Tries each address once, and returns the first that has answered."""
        count, first, failures = len(self._addresses), self._first, []
        limit_s = min(self.timeout_s / count, _DIAL_S_MAX) if self.has_several else self.timeout_s
        for place in range(first, first + count):
            address = self._addresses[place % count]
            connection = Connection(address[0])
            connection.broken.add_done_callback(partial(self._move_on, place))
            try:
                await asyncio.wait_for(self._open(connection, address, limit_s), limit_s)
                return connection
            except (OSError, ValueError, asyncio.TimeoutError, DelayqError) as error:
                if isinstance(error, DelayqError) and not is_passing(error):
                    connection.abort(str(error))
                    raise
                why = connection.broken.result() if connection.broken.done() else str(error)
                failures.append(f"{address[0]} ({why or 'no answer'})")
                connection.abort(why)
            except asyncio.CancelledError:
                connection.abort("cancelled")
                raise
        raise NotSentError(f"nothing was sent: cannot reach {', '.join(failures)}")

    def leave(self, connection: Connection) -> None:
        """Has the next dial begin at another node, if there is one."""
        if self.has_several and connection.is_open:
            self._move_on([each[0] for each in self._addresses].index(connection.address))
            connection.close()

    def _move_on(self, place: int, _: object = None) -> None:
        self._first = (place + 1) % len(self._addresses)

    def _greeting(self) -> bytes:
        """The file is read each time, so that a token can be rotated."""
        token = self._token
        if not token and self._token_file:
            text = Path(self._token_file).read_text("utf-8-sig", errors="replace")
            words = re.findall(r"[^\s,]+", re.sub(r"(?<![^\s,])#.*", "", text))
            token = _checked(words[0] if words else "", self._token_file)
        return f"AUTH {token}\r\n".encode() if token else b"PING\r\n"

    async def _open(self, connection: Connection, address: re.Match[str], limit_s: float) -> None:
        loop = asyncio.get_running_loop()
        path, is_tls, host, port = address.groups()
        if path:
            await loop.create_unix_connection(lambda: connection, path)
        else:
            tls = self._tls if is_tls else None
            await loop.create_connection(lambda: connection, host.strip("[]"), int(port), ssl=tls)
        # The kernel accepts connections for a frozen daemon too, so only a reply proves anything.
        [outcome] = await connection.send([self._greeting()], limit_s)
        if isinstance(outcome, DelayqError):
            raise outcome
