"""What calls return, and the job that a handler gets."""

import json
from base64 import b64decode
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import Enum
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

from ._words import EPOCH

Document: TypeAlias = dict[str, Any]


def instant(text: str) -> datetime:
    # Before Python 3.11, fromisoformat takes neither Z nor a fraction of any length.
    return datetime.strptime(text, f"%Y-%m-%dT%H:%M:%S{'.%f' if '.' in text else ''}%z")


def payload_in(fields: Document) -> bytes | None:
    if "payload_base64" in fields:
        return b64decode(fields["payload_base64"])
    return str(fields["payload"] or "").encode() if "payload" in fields else None


class Scheduled(NamedTuple):
    """A job that is on the daemon's disk. With "exists", nothing has changed."""

    id: str
    due_ms: int
    outcome: Literal["created", "replaced", "exists", "moved", "updated"]
    late: bool = False
    """A delivery of what was replaced, moved or updated had or may have started."""
    ended: str | None = None
    """With "exists": how the job that has the id ended, if it has. It will not fire."""

    @property
    def due(self) -> datetime:
        return EPOCH + timedelta(milliseconds=self.due_ms)


class Cancellation(Enum):
    """What a cancel achieved. Only IN_TIME is true: the job was never delivered, nor will be."""

    IN_TIME = "in time"
    LATE = "late"
    NOT_FOUND = "not found"

    def __bool__(self) -> bool:
        return self is Cancellation.IN_TIME


@dataclass(frozen=True)
class StoredJob:
    """A job as the daemon has it. `fields` has every member of the reply."""

    queue: str
    id: str
    state: str
    due: datetime
    attempts: int
    last_error: str | None
    group: str | None
    payload: bytes | None
    fields: Document = field(repr=False)

    @staticmethod
    def of(fields: Document) -> "StoredJob":
        return StoredJob(
            fields["queue"], fields["id"], fields["state"], instant(fields["due"]),
            fields["attempts"], fields.get("last_error"), fields.get("group"), payload_in(fields),
            fields,
        )


@dataclass(frozen=True)
class Event:
    """Something that happened to a job. `fields` has every member of the reply."""

    id: str
    event: str
    at: datetime
    error: str | None
    fields: Document = field(repr=False)

    @staticmethod
    def of(fields: Document) -> "Event":
        at = instant(fields["at"])
        return Event(fields["id"], fields["event"], at, fields.get("error"), fields)


@dataclass(eq=False)
class Job:
    """One delivery of a job. A job can be delivered more than once."""

    queue: str
    id: str
    due_ms: int
    attempt: int
    payload: bytes = field(repr=False)
    _meta: bytes | Document = field(default=b"{}", repr=False)
    timed_out: bool = field(default=False, repr=False)
    """Set once the worker's timeout has failed this attempt. A handler on a thread should stop."""

    @staticmethod
    def of(fields: Document) -> "Job":
        payload = payload_in(fields) or b""
        queue, id, due_ms = fields["queue"], fields["id"], fields["due_ms"]
        return Job(queue, id, due_ms, fields["attempts"], payload, fields)

    @cached_property
    def _fields(self) -> Document:
        fields: Document = json.loads(self._meta) if isinstance(self._meta, bytes) else self._meta
        return fields

    @property
    def due(self) -> datetime:
        """When it fell due. A retry keeps this time."""
        return EPOCH + timedelta(milliseconds=self.due_ms)

    @property
    def text(self) -> str:
        return self.payload.decode()

    def json(self) -> Any:
        return json.loads(self.payload)

    @property
    def group(self) -> str | None:
        return self._fields.get("group")

    @property
    def headers(self) -> dict[str, str]:
        return self._fields.get("headers") or {}

    @property
    def firing(self) -> int:
        """Which firing of its series this is, from 1."""
        return int(self._fields.get("firing", 1))

    @property
    def max_attempts(self) -> int | None:
        return self._fields.get("max_attempts")

    @property
    def receipt(self) -> str:
        return str(self._fields.get("receipt", ""))
