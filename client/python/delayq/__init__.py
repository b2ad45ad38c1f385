"""The client for delayq, a durable delay queue."""

from . import commands
from ._client import AsyncClient, Client
from ._errors import (
    DelayqError,
    GiveUp,
    NotSentError,
    OutcomeUnknownError,
    RefusedError,
    RetryAfter,
    Snooze,
)
from ._results import Cancellation, Event, Job, Scheduled, StoredJob

__all__ = [
    "AsyncClient",
    "Cancellation",
    "Client",
    "DelayqError",
    "Event",
    "GiveUp",
    "Job",
    "NotSentError",
    "OutcomeUnknownError",
    "RefusedError",
    "RetryAfter",
    "Scheduled",
    "Snooze",
    "StoredJob",
    "commands",
]
