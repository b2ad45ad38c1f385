"""The jobs that a worker holds, from their delivery until the daemon has their answers.

Nothing here does I/O. A lease is named by its tag while that is good, and then by its receipt,
which outlives the connection, a restart and a handover.
"""

import logging
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeAlias

from . import _words
from ._errors import RefusedError
from ._framing import Outcome
from ._results import Job

Send: TypeAlias = Callable[[str, Callable[[Outcome], None]], None]

_TAGS_PER_COMMAND_MAX = 256
log = logging.getLogger("delayq")


class Answer(NamedTuple):
    verb: str
    words: str = ""


ACK, RELEASE, _TOUCH = Answer("ACK"), Answer("RELEASE"), Answer("TOUCH")


@dataclass(eq=False, slots=True)
class Lease:
    job: Job
    latest: Job  # the firing's last delivery, which has the receipt to answer
    tag: str | None
    is_answered: bool = False
    on_answer: Callable[[], object] | None = None
    interrupt: Callable[[], object] | None = None


class Leases:
    def __init__(self, concurrency: int) -> None:
        self._concurrency = concurrency
        self.is_stopping = False
        self.running: set[Lease] = set()
        # Those that run and are held by receipt, which no prefetch counts.
        self._detached: set[Lease] = set()
        self._by_firing: dict[tuple[str, str, int], Lease] = {}
        # Handlers that outlived a connection still take up room, so its successor's jobs may wait.
        self._waiting: deque[Lease] = deque()
        self._unsent: dict[Answer, list[Lease]] = {}
        self._refused: list[tuple[Lease, Answer]] = []
        self._unconfirmed: set[Lease] = set()

    @property
    def is_settled(self) -> bool:
        return not self.running and not self._unconfirmed

    @property
    def prefetch(self) -> int:
        return self._concurrency - len(self._detached)

    def add(self, tag: str, job: Job) -> None:
        held = self._by_firing.get((job.queue, job.id, job.due_ms))
        # The payload counts too, since a job can be replaced by one with the same due time.
        if held and held.job.payload == job.payload:
            if held.tag:
                self.answer(Lease(job, held.latest, held.tag), RELEASE)
            held.tag, held.latest = tag, job
            self._detached.discard(held)
        elif self.is_stopping:
            self.answer(Lease(job, job, tag), RELEASE)
        else:
            lease = self._by_firing[job.queue, job.id, job.due_ms] = Lease(job, job, tag)
            self._waiting.append(lease)

    def start(self) -> list[Lease]:
        """Those that there is room for now."""
        room = min(self._concurrency - len(self.running), len(self._waiting))
        started = [self._waiting.popleft() for _ in range(room)]
        self.running.update(started)
        return started

    def answer(self, lease: Lease, answer: Answer) -> None:
        """Only the first answer counts: a handler may return after its timeout."""
        if lease.is_answered:
            return
        lease.is_answered = True
        if lease.on_answer:
            lease.on_answer()
        firing = lease.job.queue, lease.job.id, lease.job.due_ms
        if self._by_firing.get(firing) is lease:
            del self._by_firing[firing]
        self.running.discard(lease)
        self._detached.discard(lease)
        self._unconfirmed.add(lease)
        self._unsent.setdefault(answer, []).append(lease)

    def release_waiting(self) -> None:
        while self._waiting:
            self.answer(self._waiting.popleft(), RELEASE)

    def disconnect(self) -> None:
        self.release_waiting()
        self._detached.update(self.running)
        for lease in self.running | self._unconfirmed:
            lease.tag = None

    def flush(self, send: Send) -> None:
        unsent, self._unsent = self._unsent, {}
        for answer, leases in unsent.items():
            self._send(send, answer, leases)

    def renew(self, send: Send) -> None:
        """Also sends the answers again that the daemon could not take."""
        while self._refused:
            lease, answer = self._refused.pop()
            self._unsent.setdefault(answer, []).append(lease)
        self.flush(send)
        self._send(send, _TOUCH, [*self.running, *self._waiting])

    def _send(self, send: Send, answer: Answer, leases: Iterable[Lease]) -> None:
        tagged = {}
        for lease in leases:
            if lease.tag:
                tagged[lease.tag] = lease
            elif receipt := lease.latest.receipt:
                line = f"{answer.verb} {receipt} {answer.words}"
                send(line, partial(self._confirm, answer, {receipt: lease}))
            else:
                self._unconfirmed.discard(lease)
        tags, step = list(tagged), 1 if answer.verb == "NACK" else _TAGS_PER_COMMAND_MAX
        for first in range(0, len(tags), step):
            named = {tag: tagged[tag] for tag in tags[first:first + step]}
            line = f"{answer.verb} {' '.join(named)} {answer.words}"
            send(line, partial(self._confirm, answer, named))

    def _confirm(self, answer: Answer, named: dict[str, Lease], outcome: Outcome) -> None:
        if outcome == b"OK":
            if answer is not _TOUCH:
                self._unconfirmed.difference_update(named.values())
        elif isinstance(outcome, bytes):
            ended = outcome.decode().split()[1:] or list(named)
            for word, lease in named.items():
                if word in ended:
                    self._on_ended(lease, word, answer)
                elif answer is not _TOUCH:
                    self._unconfirmed.discard(lease)
        elif answer is not _TOUCH:
            for lease in named.values():
                self._on_failed(lease, answer, outcome)

    def _on_ended(self, lease: Lease, word: str, answer: Answer) -> None:
        if word == lease.tag:
            lease.tag = None
            if answer is not _TOUCH:
                self._unsent.setdefault(answer, []).append(lease)
            elif lease in self._waiting:
                self._waiting.remove(lease)
                self.answer(lease, RELEASE)
            elif lease in self.running:
                self._detached.add(lease)
        elif answer is _TOUCH:
            if word == lease.latest.receipt:
                self._detached.discard(lease)
        else:
            self._unconfirmed.discard(lease)
            if answer is not RELEASE:
                log.warning("%s may be delivered again: its lease had ended", lease.job)

    def _on_failed(self, lease: Lease, answer: Answer, error: Exception) -> None:
        if not isinstance(error, RefusedError) or error.code in ("unavailable", "full"):
            self._refused.append((lease, answer))
        elif answer.words and answer != (plain := Answer("NACK", _words.reason(str(error)))):
            # Such as a time that the daemon cannot read. The job must not keep its slot.
            self._unsent.setdefault(plain, []).append(lease)
        else:
            self._unconfirmed.discard(lease)
            log.warning("%s may be delivered again: %s", lease.job, error)
