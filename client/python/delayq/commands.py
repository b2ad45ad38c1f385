"""Each command as a value: its bytes, and how to read its reply. Nothing here does I/O.

A client has a method of the same name for each, and its `batch` takes them as they are.
"""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeAlias, TypeVar

from . import _words, options
from ._errors import OutcomeUnknownError
from ._results import Cancellation, Document, Event, Job, Scheduled, StoredJob
from .options import LINE_BYTES_MAX, READING_VERBS, Duration, When

if TYPE_CHECKING:
    from typing_extensions import Unpack

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
PutHook: TypeAlias = Callable[[str, dict[str, str]], object]

_ID_BYTES = 12
_TAKE_WAIT_S_MAX = 60.0
_UNCHANGED = object()


@dataclass(slots=True)
class Command(Generic[T_co]):
    verb: str
    arguments: str
    decode: Callable[[bytes], T_co]
    given: Mapping[str, Any]
    when: str = ""
    payload: bytes | None = None
    repeatable: bool = False
    """Whether a second one is harmless, so that it is sent again if its outcome is unknown."""
    wait_s: float = 0
    """How long the daemon may hold the reply back."""

    def encode(self, spare_id: str, on_put: PutHook | None) -> bytes:
        """A PUT with no id gets one only here, so each use of the command makes a job."""
        given = self.given
        if on_put and self.verb == "PUT":
            headers = dict(given.get("headers") or {})
            on_put(self.arguments, headers)
            given = {**given, "headers": headers}
        size = "" if self.payload is None else f" bytes={len(self.payload)}"
        id = f" id={spare_id}" if self.decode is _created else ""
        line = f"{self.verb} {self.arguments}{size}{id}"
        for key, value in given.items():
            if self.verb != "PUT" or not (value is None or value == {}):
                line += " " + _words.option(key, value)
        data = f"{line} {self.when}\r\n".encode()
        if len(data) > LINE_BYTES_MAX:
            raise ValueError(f"a command is at most {LINE_BYTES_MAX} bytes, without its payload")
        return data if self.payload is None else data + self.payload + b"\r\n"


def encode(batch: Iterable[Command[object]], on_put: PutHook | None) -> list[bytes]:
    # Random for each batch, since a counter would go on alike in both halves of a fork.
    prefix = os.urandom(_ID_BYTES).hex()
    return [command.encode(f"{prefix}{place}", on_put) for place, command in enumerate(batch)]


@dataclass
class Pages(Generic[T]):
    """A listing that comes a page at a time."""

    verb: str
    arguments: str
    given: Mapping[str, Any]
    member: str
    entry: Callable[[Document], T]

    def page(self, cursor: str | None) -> Command[tuple[list[T], str | None]]:
        def decode(reply: bytes) -> tuple[list[T], str | None]:
            page = _document(reply)
            return [self.entry(each) for each in page[self.member]], page["next"]

        given = {**self.given, "after": cursor} if cursor else self.given
        return _command(self.verb, self.arguments, decode, given)


def _command(
    verb: str, arguments: str, decode: Callable[[bytes], T], given: Mapping[str, Any] | None = None
) -> Command[T]:
    return Command(verb, arguments, decode, given or {}, repeatable=verb in READING_VERBS)


def _document(reply: bytes) -> Any:
    return json.loads(reply[len("OK "):])


def _nothing(reply: bytes) -> None:
    return None


def _found(reply: bytes) -> bool:
    return reply == b"OK"


def _count(reply: bytes) -> int:
    count = int(reply.split()[1])
    if reply.endswith(b" partial"):
        raise OutcomeUnknownError(f"{count} jobs were done, but a shard was away: call it again")
    return count


def _scheduled(reply: bytes) -> Scheduled:
    status, id, due_ms, *flags = reply.decode().split(" ")
    if status == "EXISTS":
        return Scheduled(id, int(due_ms), "exists", ended=flags[0] if flags else None)
    if "replaced" in flags:
        return Scheduled(id, int(due_ms), "replaced", "late" in flags)
    return Scheduled(id, int(due_ms), "created", "late" in flags)


def _created(reply: bytes) -> Scheduled:
    """Only an earlier try of the same put can have taken an id that was made for it."""
    words = reply.decode().split(" ")
    return Scheduled(words[1], int(words[2]), "created")


def _changed(outcome: Literal["moved", "updated"], reply: bytes) -> Scheduled | None:
    return None if reply == b"NOT_FOUND" else _scheduled(reply)._replace(outcome=outcome)


def put(
    queue: str, when: When, payload: object = b"", **given: Unpack[options.PutOptions]
) -> Command[Scheduled]:
    """Store a job. Its payload is bytes, text, or any other value as JSON."""
    makes_id = given.get("id") is None
    return Command(
        "PUT", _words.queue(queue), _created if makes_id else _scheduled, given,
        _words.when(when), _words.payload(payload), makes_id,
    )


def cancel(queue: str, id: str) -> Command[Cancellation]:
    """Remove a job, and say whether that was in time."""
    replies = {b"OK": Cancellation.IN_TIME, b"NOT_FOUND": Cancellation.NOT_FOUND}
    return _command("CANCEL", _words.job(queue, id), lambda r: replies.get(r, Cancellation.LATE))


def move(
    queue: str, id: str, when: When, **given: Unpack[options.MoveOptions]
) -> Command[Scheduled | None]:
    """Give a job a new time and fresh attempts. None if there is no such job."""
    decode = partial(_changed, "moved")
    return Command("MOVE", _words.job(queue, id), decode, given, _words.when(when))


def update(
    queue: str, id: str, payload: object = _UNCHANGED, **given: Unpack[options.UpdateOptions]
) -> Command[Scheduled | None]:
    """Change a job's payload or options, and keep its time. An option of None is cleared."""
    data = None if payload is _UNCHANGED else _words.payload(payload)
    return Command("UPDATE", _words.job(queue, id), partial(_changed, "updated"), given, "", data)


def get(queue: str, id: str) -> Command[StoredJob | None]:
    """A job with its payload, or None."""

    def decode(reply: bytes) -> StoredJob | None:
        return None if reply == b"NOT_FOUND" else StoredJob.of(_document(reply))

    return _command("GET", _words.job(queue, id), decode)


def list_(queue: str, **given: Unpack[options.ListOptions]) -> Pages[StoredJob]:
    """A queue's jobs, soonest first. `limit` is the size of a page."""
    return Pages("LIST", _words.queue(queue), given, "jobs", StoredJob.of)


def queues(**given: Unpack[options.QueuesOptions]) -> Pages[Document]:
    """The queues and their counts, in name order."""
    return Pages("QUEUES", "", given, "queues", dict)


def history(queue: str, **given: Unpack[options.HistoryOptions]) -> Pages[Event]:
    """What has happened to a queue's jobs, newest first."""
    return Pages("HISTORY", _words.queue(queue), given, "events", Event.of)


def dump(queue: str, **given: Unpack[options.DumpOptions]) -> Pages[StoredJob]:
    """A queue's jobs, with all that `restore` needs."""
    return Pages("DUMP", _words.queue(queue), given, "jobs", StoredJob.of)


def restore(
    queue: str, when: When, payload: object = b"", **given: Unpack[options.RestoreOptions]
) -> Command[Scheduled]:
    """Store a job with its past, as `dump` showed it."""
    data = _words.payload(payload)
    return Command("RESTORE", _words.queue(queue), _scheduled, given, _words.when(when), data)


def stats(queue: str | None = None) -> Command[options.Stats]:
    """The counters of the daemon, or of one queue."""
    return _command("STATS", "" if queue is None else _words.queue(queue), _document)


def timeline(
    queue: str | None = None, **given: Unpack[options.TimelineOptions]
) -> Command[Document]:
    """Counts of the waiting jobs, by when they fall due."""
    return _command("TIMELINE", "" if queue is None else _words.queue(queue), _document, given)


def trends(queue: str | None = None, **given: Unpack[options.TrendsOptions]) -> Command[Document]:
    """Recent rates, backlog and lateness, in steps."""
    return _command("TRENDS", "" if queue is None else _words.queue(queue), _document, given)


def endpoints(queue: str, **given: Unpack[options.EndpointsOptions]) -> Pages[Document]:
    """The places that a queue's webhooks go to, with their states."""
    return Pages("ENDPOINTS", _words.queue(queue), given, "endpoints", dict)


def settings(queue: str, **given: Unpack[options.QueueOptions]) -> Command[Document]:
    """Change the settings that are given, and return them all. None restores a default."""
    return Command("QUEUE", _words.queue(queue), _document, given, repeatable=not given)


def pause(queue: str) -> Command[None]:
    """Stop a queue's deliveries."""
    return _command("PAUSE", _words.queue(queue), _nothing)


def resume(queue: str) -> Command[None]:
    """Let a paused queue deliver again."""
    return _command("RESUME", _words.queue(queue), _nothing)


def revive(queue: str, **given: Unpack[options.ReviveOptions]) -> Command[int]:
    """Make dead jobs ready, all or those that match, and count them."""
    return _command("REVIVE", _words.queue(queue), _count, given)


def purge(queue: str, **given: Unpack[options.PurgeOptions]) -> Command[int]:
    """Remove jobs, all or those that match, and count them."""
    return _command("PURGE", _words.queue(queue), _count, given)


def take(queue: str, **given: Unpack[options.TakeOptions]) -> Command[list[Job]]:
    """Lease jobs that are due. Nothing renews these leases: answer each by its receipt."""

    def decode(reply: bytes) -> list[Job]:
        return [Job.of(each) for each in _document(reply)["jobs"]]

    wait = given.get("wait", timedelta())
    wait_s = wait.total_seconds() if isinstance(wait, timedelta) else _TAKE_WAIT_S_MAX
    return Command("TAKE", _words.queue(queue), decode, given, wait_s=max(wait_s, 0))


def ack(receipt: str) -> Command[bool]:
    """End a taken job as done. False if the receipt is too old, as for the next three."""
    return _command("ACK", _words.name("a receipt", receipt), _found)


def nack(receipt: str, when: When | None = None, reason: str = "") -> Command[bool]:
    """Fail a taken job. It comes again at `when`, or after the backoff; with "dead", never."""
    words = f"{'' if when is None else _words.when(when)} {_words.reason(reason)}"
    return Command("NACK", _words.name("a receipt", receipt), _found, {}, words)


def touch(receipt: str) -> Command[bool]:
    """Start a taken job's lease again."""
    return _command("TOUCH", _words.name("a receipt", receipt), _found)


def release(receipt: str, delay: Duration = timedelta()) -> Command[bool]:
    """Give a taken job back, at no cost in attempts."""
    return _command("RELEASE", _words.name("a receipt", receipt), _found, {"delay": delay})


def cluster() -> Command[Document]:
    """The nodes and shards of a cluster."""
    return _command("CLUSTER", "", _document)


def ping() -> Command[None]:
    """See that the daemon answers."""
    return _command("PING", "", _nothing)
