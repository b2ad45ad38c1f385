"""Cuts the daemon's bytes into replies and jobs. Nothing here does I/O."""

from collections.abc import Iterator
from typing import TypeAlias

from ._errors import DelayqError, RefusedError
from ._results import Job
from .options import PAYLOAD_BYTES_MAX

Outcome: TypeAlias = bytes | DelayqError
Delivery: TypeAlias = tuple[str, Job]  # with its tag

_REPLY_BYTES_MAX = 256 * 1024 * 1024
_FOREIGN = "the answer is not in delayq's protocol; check the port"


class Reader:
    def __init__(self) -> None:
        self._pieces: list[bytes] = []
        self._size = 0
        self._needed = 0  # the size of the JOB frame that has begun

    def feed(self, data: bytes) -> Iterator[Outcome | Delivery]:
        """Yields only whole frames. Raises ValueError for what no daemon would send."""
        self._pieces.append(data)
        self._size += len(data)
        if self._size > _REPLY_BYTES_MAX:
            raise ValueError(_FOREIGN)
        if self._size < self._needed or b"\n" not in data:
            return
        data = b"".join(self._pieces)
        start = self._needed = 0
        while (end := data.find(b"\r\n", start)) >= 0:
            line = data[start:end]
            if line.startswith((b"OK", b"EXISTS ", b"NOT_FOUND")):
                yield line
            elif line.startswith(b"JOB "):
                _, tag, queue, id, due_ms, attempt, size, *meta = line.split(b" ", 7)
                if not 0 <= int(size) <= PAYLOAD_BYTES_MAX:
                    raise ValueError(_FOREIGN)
                first, end = end + 2, end + 2 + int(size)
                if end + 2 > len(data):
                    self._needed = end + 2 - start
                    break
                if not data.startswith(b"\r\n", end):
                    raise ValueError(_FOREIGN)
                yield tag.decode(), Job(
                    queue.decode(), id.decode(), int(due_ms), int(attempt), data[first:end],
                    meta[0] if meta else b"{}",
                )
            elif line.startswith(b"ERR "):
                code, _, message = line[len("ERR "):].decode().partition(" ")
                yield RefusedError(code, message)
            else:
                raise ValueError(_FOREIGN)
            start = end + 2
        self._pieces, self._size = [data[start:]], len(data) - start
