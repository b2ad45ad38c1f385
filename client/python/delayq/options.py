# Code generated from protocol/ by `make docs`. DO NOT EDIT.
# flake8: noqa: E501
"""The options of each command, and the figures of STATS."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Literal, TypeAlias, TypedDict

Duration: TypeAlias = timedelta | str
When: TypeAlias = timedelta | datetime | str

LINE_BYTES_MAX = 32768
PAYLOAD_BYTES_MAX = 4194304
REASON_BYTES_MAX = 1024
READING_VERBS = {
    "GET",
    "LIST",
    "HISTORY",
    "QUEUES",
    "STATS",
    "TIMELINE",
    "TRENDS",
    "ENDPOINTS",
    "SUB",
    "UNSUB",
    "TOUCH",
    "DUMP",
    "CLUSTER",
    "AUTH",
    "PING",
    "HELP",
    "QUIT",
}


class PutOptions(TypedDict, total=False):
    id: str | None
    if_exists: Literal["keep", "replace", "later", "update"] | None
    group: str | None
    url: str | None
    endpoint: str | None
    type: str | None
    method: Literal["POST", "PUT", "PATCH", "DELETE", "GET"] | None
    headers: Mapping[str, str] | None
    attempts: int | None
    expires: Duration | None
    every: Duration | None
    cron: str | None
    tz: str | None
    jitter: Duration | None
    until: When | None
    count: int | None
    missed: Literal["once", "all", "skip"] | None
    backoff: Duration | Sequence[Duration] | None


class MoveOptions(TypedDict, total=False):
    tz: str
    dry_run: bool


class UpdateOptions(TypedDict, total=False):
    group: str | None
    url: str | None
    endpoint: str | None
    type: str | None
    method: Literal["POST", "PUT", "PATCH", "DELETE", "GET"] | None
    headers: Mapping[str, str] | None
    attempts: int | None
    expires: Duration | None
    every: Duration | None
    cron: str | None
    tz: str | None
    jitter: Duration | None
    until: When | None
    count: int | None
    missed: Literal["once", "all", "skip"] | None
    backoff: Duration | Sequence[Duration] | None


class ListOptions(TypedDict, total=False):
    group: str
    state: Literal["waiting", "ready", "leased", "dead", "done", "cancelled", "expired", "purged"]
    prefix: str
    from_: When
    to: When
    payloads: bool
    limit: int


class HistoryOptions(TypedDict, total=False):
    id: str
    group: str
    event: Literal["done", "failed", "dead", "expired", "cancelled", "purged", "replaced", "moved", "revived", "skipped"]
    from_: When
    to: When
    limit: int


class QueuesOptions(TypedDict, total=False):
    id: str
    prefix: str
    limit: int
    drained: bool
    sort: Literal["waiting", "ready", "leased", "dead", "oldest", "growth", "trouble"]
    having: Literal["waiting", "ready", "leased", "dead", "oldest", "growth", "trouble"]
    contains: str


class TimelineOptions(TypedDict, total=False):
    span: Duration
    buckets: int


class TrendsOptions(TypedDict, total=False):
    span: Duration


class EndpointsOptions(TypedDict, total=False):
    limit: int


class TakeOptions(TypedDict, total=False):
    count: int
    lease: Duration
    wait: Duration


class QueueOptions(TypedDict, total=False):
    url: str | None
    endpoint: str | None
    attempts: int | None
    expires: Duration | None
    backoff: Duration | Sequence[Duration] | None
    max_backoff: Duration | None
    rate: str | None
    concurrency: int | None
    group_concurrency: int | None
    group_rate: str | None
    priority: int | None
    retain: Duration | None
    restart_grace: Duration | None
    on_dead: str | None


class ReviveOptions(TypedDict, total=False):
    id: str
    group: str
    prefix: str
    dry_run: bool


class PurgeOptions(TypedDict, total=False):
    group: str
    state: Literal["waiting", "ready", "leased", "dead", "done", "cancelled", "expired", "purged"]
    prefix: str
    dry_run: bool


class DumpOptions(TypedDict, total=False):
    limit: int


class RestoreOptions(TypedDict, total=False):
    id: str
    group: str
    url: str
    endpoint: str
    type: str
    method: Literal["POST", "PUT", "PATCH", "DELETE", "GET"]
    headers: Mapping[str, str]
    attempts: int
    expires: Duration
    every: Duration
    cron: str
    tz: str
    jitter: Duration
    until: When
    count: int
    missed: Literal["once", "all", "skip"]
    state: Literal["waiting", "ready", "leased", "dead", "done", "cancelled", "expired", "purged"]
    reason: str
    backoff: Duration | Sequence[Duration]
    tried: int
    retry_at: When
    ended_at: When
    late: bool
    clock: Literal["steady", "wall"]
    start: When
    fired: int
    failed_firings: int
    headers_held: bool


class Stats(TypedDict, total=False):
    waiting: int
    ready: int
    leased: int
    dead: int
    retained: int
    subscribers: int
    put: int
    delivered: int
    acked: int
    retried: int
    died: int
    failed_firings: int
    skipped_firings: int
    cancelled: int
    expired: int
    purged: int
    next_due_ms: int | None
    oldest_ready_age_ms: int | None
    lateness_p50_us: int | None
    lateness_p99_us: int | None
    lateness_p999_us: int | None
    lateness_max_us: int | None
    paused: bool
    queues: int
    connections: int
    journal_bytes: int
    live_bytes: int
    history_bytes: int
    notices_owed: int
    disk_full: bool
    memory_bytes: int
    failed_reads: int
    syncs: int
    sync_p50_us: int | None
    sync_p99_us: int | None
    uptime_s: int | None
